from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

class BaseCrossValidator:
    def split(
        self, X: ArrayLike, y: ArrayLike | None, groups: ArrayLike | None
    ) -> Iterator[tuple[NDArray[np.int64], NDArray[np.int64]]]: ...

def check_cv(cv: object, y: ArrayLike | None, *, classifier: bool) -> BaseCrossValidator: ...
