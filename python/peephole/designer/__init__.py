"""The page on which a person answers the proposals of `refine` and `audit`."""
