from typing import TypeVar

_T = TypeVar("_T")

def clone(estimator: _T, *, safe: bool = ...) -> _T: ...
