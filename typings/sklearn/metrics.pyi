from collections.abc import Callable

def check_scoring(
    estimator: object, scoring: str | Callable[..., float] | None
) -> Callable[..., float]: ...
