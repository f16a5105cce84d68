from pyarrow import Buffer, DataType, Table

class ReadOptions:
    def __init__(
        self, *, use_threads: bool, block_size: int, skip_rows: int, column_names: list[str]
    ) -> None: ...

class ParseOptions:
    def __init__(
        self,
        *,
        delimiter: str,
        newlines_in_values: bool,
        ignore_empty_lines: bool,
    ) -> None: ...

class ConvertOptions:
    def __init__(
        self,
        *,
        column_types: dict[str, DataType],
        include_columns: list[str],
        null_values: list[str],
        decimal_point: str,
    ) -> None: ...

def read_csv(
    input_file: Buffer,
    read_options: ReadOptions,
    parse_options: ParseOptions,
    convert_options: ConvertOptions,
) -> Table: ...
