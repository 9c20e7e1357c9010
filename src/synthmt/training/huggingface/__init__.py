"""Fine-tuning Hugging Face models, on the torch trainer's train step and update loop."""
