"""Decides how long to wait for a reply before the request counts as stalled."""

_SHORTEST_WAIT, _FIRST_WAIT = 5.0, 120.0  # seconds; a server may load its model on first use
_TIMES_THE_SLOWEST = 3
_SECONDS_A_TOKEN = 0.05  # at least
_TOKENS_TO_MEASURE_SPEED = 100  # the time of a shorter reply is mostly overhead
_REPLIES_REMEMBERED = 1000  # at least, and at most twice as many


class Patience:
    """Learns from the replies so far how long a request that has not stalled can take.

    Giving up on slow answers would bias a run against those that need thought. So there is always
    time to write every token that the request allows, however short the replies have been.

    A load is the number of answers that the server is working on. This class is not thread-safe.
    """

    def __init__(self) -> None:
        self._replies = 0
        self._slowest = self._slowest_of_late = 0.0
        self._most_tokens = _TOKENS_TO_MEASURE_SPEED
        self._seconds_a_token = _SECONDS_A_TOKEN
        self._load = 0
        self._highest_load = self._highest_load_answered = 1

    def started(self, answers: int) -> int:
        """Record that a request is sent, and return the load with it."""
        self._load += answers
        self._highest_load = max(self._highest_load, self._load)
        return self._load

    def ended(self, answers: int) -> None:
        self._load -= answers

    def answered(self, seconds: float, tokens: int, load: int) -> None:
        """Record a reply, with the tokens of each answer and the load when it was asked for."""
        self._replies += 1
        self._slowest = max(self._slowest, seconds)
        self._slowest_of_late = max(self._slowest_of_late, seconds)
        if self._replies % _REPLIES_REMEMBERED == 0:
            self._slowest, self._slowest_of_late = self._slowest_of_late, 0.0
        self._highest_load_answered = max(self._highest_load_answered, load)
        if tokens >= self._most_tokens:  # the longest reply shows the model's speed best
            self._most_tokens = tokens
            self._seconds_a_token = max(_SECONDS_A_TOKEN, 2 * seconds / tokens)

    def limit(self, max_tokens: int, earlier_stalls: int) -> float:
        """Return the seconds to wait. Ask again while waiting, since other replies change it."""
        # Until the server has answered under this load, assume that it works on one at a time.
        queue = self._highest_load / self._highest_load_answered
        slowest = self._slowest * queue
        least = max(_SHORTEST_WAIT, _FIRST_WAIT / (1 + self._replies))
        seconds = least + _TIMES_THE_SLOWEST * slowest + max_tokens * self._seconds_a_token
        return seconds * 2.0**earlier_stalls
