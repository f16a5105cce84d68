from .config.documents import (
    from_dict as from_dict,
    from_json as from_json,
    from_toml as from_toml,
    read_config as read_config,
    to_dict as to_dict,
    to_json as to_json,
    to_toml as to_toml,
)
from .market_data.reader import ReturnsFile as ReturnsFile, read_returns as read_returns
from .storage.files import load as load, save as save
