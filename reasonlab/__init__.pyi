from .runs.errors import InputError as InputError
from .runs.errors import Notice as Notice
from .runs.errors import ReasonlabError as ReasonlabError
from .runs.price import Price as Price
