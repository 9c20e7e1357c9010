from contextlib import closing

from synthmt.training.curves import CurveWriter


def write_values(directory, resumed_update, values):
    path = directory / "curves.tsv"
    with closing(CurveWriter(path, directory / "events", resumed_update)) as writer:
        for value in values:
            writer.write_value(*value)
        return path.read_text().splitlines()[1:]


def test_curve_writer_drops_rows_after_the_resumed_update(tmp_path):
    write_values(tmp_path, None, [(10, "loss", 4.5), (10, "dev_bleu", 0), (20, "loss", 9)])
    rows = write_values(tmp_path, 10, [(20, "loss", 3.5)])
    assert rows == ["10\t4.5\t", "10\t\t0", "20\t3.5\t"]
    assert len(list((tmp_path / "events").iterdir())) == 1


def test_curve_writer_starts_empty_for_a_new_training(tmp_path):
    write_values(tmp_path, None, [(0, "dev_bleu", 7)])
    assert write_values(tmp_path, None, []) == []
