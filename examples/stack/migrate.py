"""Sets up the data, before the API starts. It does no harm to run it again."""

from store import redis

if redis("SETNX", "site", "the termbus example") == "1":
    print("named the site")
else:
    print("nothing to do")
