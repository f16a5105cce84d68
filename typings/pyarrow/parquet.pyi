from typing import IO

from pyarrow import Table

class FileMetaData:
    num_rows: int
    num_columns: int

class ParquetFile:
    metadata: FileMetaData
    def __init__(self, source: IO[bytes]) -> None: ...
    def read(self) -> Table: ...
