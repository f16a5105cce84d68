from typing import IO

from pyarrow import Table

def write_csv(data: Table, output_file: IO[bytes]) -> None: ...
