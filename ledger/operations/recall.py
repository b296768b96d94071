"""Finding memories."""


class RecallMethods:
    pass
