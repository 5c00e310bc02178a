from termbus_contracts.backoff import next_delay


def test_the_delay_doubles_from_a_tenth_of_a_second_to_thirty() -> None:
    delays = [0.0]
    for _ in range(11):
        delays.append(next_delay(delays[-1], lived=9.9))
    assert delays[1:] == [0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4, 12.8, 25.6, 30, 30]


def test_the_delay_starts_over_after_ten_seconds_of_life() -> None:
    assert next_delay(30, lived=10) == 0.1
