from pyarrow import BufferReader, Table

class FileMetaData:
    num_rows: int
    num_columns: int

class ParquetFile:
    metadata: FileMetaData
    def __init__(self, source: BufferReader) -> None: ...
    def read(self) -> Table: ...
