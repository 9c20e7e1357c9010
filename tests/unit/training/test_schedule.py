import pytest

from synthmt.config.training import Training
from synthmt.training.schedule import Schedule


def list_rates(update_count, **settings):
    schedule = Schedule.from_training(Training(learning_rate=6, **settings), epoch_batch_count=2)
    return [schedule.compute_learning_rate(update) for update in range(1, update_count + 1)]


def test_schedule_decays_with_inverse_square_root_by_default():
    assert list_rates(8, warmup=2)[::7] == pytest.approx([3, 3])
    assert list_rates(3, warmup=0) == [6, 6, 6]


def test_linear_schedule_warms_up_and_decays_towards_zero():
    rates = list_rates(7, warmup=2, schedule_updates=3, schedule_epochs=2)
    assert rates == pytest.approx([3, 6, 5, 4, 3, 2, 1])


@pytest.mark.parametrize(
    ("caps", "epoch_batch_count", "total_updates", "warmup_updates"),
    [
        ({}, 10, 150, 40),
        ({}, 70, 450, 40),
        ({"max_updates": 60}, 10, 60, 30),
        ({"max_epochs": 2.55}, 10, 26, 13),
    ],
)
def test_linear_schedule_grows_with_data_up_to_caps(
    caps, epoch_batch_count, total_updates, warmup_updates
):
    training = Training(schedule_updates=100, schedule_epochs=5, warmup=40, **caps)
    schedule = Schedule.from_training(training, epoch_batch_count)
    assert (schedule.total_updates, schedule.warmup_updates) == (total_updates, warmup_updates)
