"""The routes of the designer's page, with the status that each gives in a short visit."""

import contextlib
import csv
import html
import io
import operator
import re
import urllib.parse
from pathlib import Path

from designer_pages import Page

from released import cases

keeps = operator.eq


def describe():
    with contextlib.ExitStack() as stack:

        def start(*words):
            return stack.enter_context(cases.started(*words))

        audit = ["audit", cases.write_trial(), *cases.TRIAL_FLAGS, "--serve"]
        return {
            "refine": _visit(Page(start, "refine", "cheese-maze", "--designer=web"), _refine),
            "audit": _visit(Page(start, *audit), _audit),
        }


def _visit(page, answer):
    routes = {"GET /": page.request(path="/")[0], "GET /TOKEN/": page.request()[0]}
    routes["POST /TOKEN/ with an old turn"] = page.post(do="reject", turn="older")[0]

    def get(path, label):
        routes[f"GET /TOKEN/{label}"], text = page.request(path=page.parts.path + path)
        return text

    def post(do, **fields):
        status, _ = page.upload(fields["file"]) if do == "upload" else page.post(do=do, **fields)
        routes[" ".join([f"POST /TOKEN/ do={do}", *fields])] = status

    answer(page, get, post)
    post("close")
    page.process.communicate(timeout=60)
    return routes | {"exit status once closed": page.process.returncode}


def _offered(page, *names):
    text = page.text()
    return {n: html.unescape(re.search(f'name="{n}" value="(.*?)"', text)[1]) for n in names}


def _refine(page, get, post):
    cut = _offered(page, "question")
    get(f"?{urllib.parse.urlencode(cut)}", "?question")
    post("accept", **cut)
    post("undo")
    post("reject")
    post("undo")
    post("finish")


def _audit(page, get, post):
    cut = _offered(page, "feature", "question")
    get(f"?{urllib.parse.urlencode(cut)}", "?feature&question")
    post("accept", **cut)
    post("undo")
    post("reject", feature=cut["feature"])
    lines = ["peephole_row,rain"]
    for row in csv.DictReader(io.StringIO(get("rows.csv", "rows.csv").lstrip("\ufeff"))):
        lines.append(f"{row['peephole_row']},{cases.rains(int(row['user']), int(row['day']))}")
    Path("rain.csv").write_text("\n".join(lines) + "\n")
    post("upload", file=Path("rain.csv"))
    post("accept_own", number="0")
