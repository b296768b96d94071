"""Following the log."""


class FeedMethods:
    pass
