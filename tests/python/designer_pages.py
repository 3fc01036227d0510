"""Starts a designer's page, and visits it with or without a browser."""

import html
import http.client
import re
import urllib.parse

import numpy as np
import pandas as pd
from werkzeug.datastructures import FileStorage
from werkzeug.test import encode_multipart


class Page:
    def __init__(self, start, *words):
        self.process = start(*words)
        line = self.process.stderr.readline()
        assert "http://127.0.0.1:" in line, line + self.process.stderr.read()
        self.address = line.split()[-1]
        self.parts = urllib.parse.urlsplit(self.address)

    def request(self, method="GET", path=None, body=None, headers=None):
        connection = http.client.HTTPConnection(self.parts.netloc, timeout=60)
        connection.request(method, path or self.parts.path, body, headers or {})
        response = connection.getresponse()
        text = response.read().decode()
        connection.close()
        return response.status, text

    def text(self, **query):
        while "The next proposal" in (
            text := self.request(path=f"{self.parts.path}?{urllib.parse.urlencode(query)}")[1]
        ):
            pass
        return text

    def turn(self):
        return re.search(r'name="turn" value="(.*?)"', self.text())[1]

    def post(self, headers=None, **fields):
        boundary, body = encode_multipart({"turn": self.turn()} | fields)
        kind = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
        status, text = self.request("POST", None, body, kind | (headers or {}))
        return status, html.unescape(self.text() if status == 303 else text)

    def upload(self, path, **fields):
        with path.open("rb") as file:
            return self.post(do="upload", file=FileStorage(file, path.name), **fields)

    def close(self):
        self.post(do="close")
        out, err = self.process.communicate(timeout=60)
        assert self.process.returncode == 0, err
        assert "Traceback" not in err
        return out


def write_trial(folder, *, people=400):
    """Sending pays 1 to the old and costs the young 1; so it does on rainy days and dry ones.

    The log has `age` and lacks the rain, which follows from `town` and `day`. Returns the command.
    """
    random = np.random.default_rng(0)
    log = pd.DataFrame({"user": np.repeat(range(people), 10), "day": np.tile(range(10), people)})
    log["age"] = np.repeat(random.choice([20, 30, 50, 60], people), 10)
    log["town"] = np.repeat(random.integers(0, 7, people), 10)
    log["sent"] = random.integers(0, 2, len(log))
    log["=note<i>"] = random.choice(["=1+1", "<script>alert(1)</script>", "a;@b"], len(log))
    effect = np.where(log.age > 40, 0.5, -0.5) + np.where(rain(log), 1.5, -1.5)
    log["steps"] = (log.sent * effect + random.normal(size=len(log))).round(3)
    log.to_csv(folder / "trial.csv", index=False)
    roles = ["--action=sent", "--reward=steps", "--unit=user", "--time=day", "--propensity=0.5"]
    return ["audit", folder / "trial.csv", *roles, "--answers", folder / "answers.json"]


def rain(log):
    return (log.town + log.day) % 2 == 0
