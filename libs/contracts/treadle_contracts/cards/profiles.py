from treadle_contracts.cards.base import CardData
from treadle_contracts.profiles import Profile


class DataProfile(Profile, CardData):
    """The measures of each column of a table."""

    card_type = "data_profile"
