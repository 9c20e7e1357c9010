"""Tables, findings, figures and the HTML report. No two directions are ever compared."""
