"""What the manual points to is there."""

import re
from pathlib import Path

from tutti.config.project import load_project

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def links(page):
    for link in re.findall(r"\]\((?!https://)([^)]+)\)", prose(page)):
        file, _, heading = link.partition("#")
        yield (page.parent / file).resolve() if file else page, heading


def headings(page):
    titles = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_to_its_page_and_heading():
    for page in PAGES:
        for target, heading in links(page):
            assert target.exists(), (page, target)
            assert not heading or heading in headings(target), (page, target, heading)


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) <= {target for target, _ in links(PAGES[0])}


def test_the_files_and_the_names_in_them_that_the_manual_mentions_exist():
    text = " ".join(" ".join(map(prose, PAGES)).split())
    for path in re.findall(r"`((?:tutti|tests|tools)/[\w/.-]*\w)`", text):
        assert (ROOT / path).exists(), path
    named = re.findall(r"`(\w+)` in `(tutti/[\w/]+\.py)`", text)
    assert named
    for name, path in named:
        assert re.search(rf"(def|class) {name}\b|{name} =", (ROOT / path).read_text()), name


def test_the_examples_of_a_project_file_are_valid(tmp_path):
    text = "".join(page.read_text() for page in PAGES)
    examples = re.findall(r"```yaml\n((?:setup|checks|run):.*?)```", text, re.DOTALL)
    assert len(examples) > 4
    for example in examples:
        (tmp_path / ".tutti.yaml").write_text(example)
        assert load_project(tmp_path)
