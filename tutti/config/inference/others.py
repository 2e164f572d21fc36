"""The toolchains whose commands vary little, and the task runners that stand in for any."""

import os
import posixpath
import re
import shlex

from tutti.config.inference.automation import DOES_MORE, RECIPE_FILES, Line, recipes
from tutti.config.inference.draft import Draft, Step
from tutti.config.inference.folder import Folder, table

_TEST_SCRIPTS = ("script/test", "scripts/test", "scripts/test.sh", "bin/test", "tools/test")


def cargo(folder: Folder, ci: list[Line]) -> Draft:
    lines = [each for each in ci if each.cwd == "." and each.is_literal]

    def said(expression: str) -> list[str]:
        return [shlex.join(each.words) for each in lines if re.match(expression, each.text)][:1]

    # A crate's features may need the system's libraries, so only CI's word counts.
    features = " --all-features" * bool(said("cargo test .*--all-features"))
    checks = [
        *(Step(each, parallel=True) for each in said("cargo fmt .*--check")),
        *map(Step, said("cargo clippy(?!.*--(fix|target ))")),
        Step(f"cargo test --workspace{features}"),
    ]
    run = Step("cargo run") if folder.has("src/main.rs") else None
    return Draft(checks=checks, keep=["/target"], has_tests=True, run=run)


def go(folder: Folder, ci: list[Line]) -> Draft:
    """`./...` ends where another module begins."""
    used = re.findall(r"(?m)^\s*(?:use\s+)?(\.\S*)", folder.text("go.work"))
    modules = [""] * folder.has("go.mod") + folder.members(used, "go.mod")
    # Tests run the part of vet that is never wrong. The rest is red in many sound projects.
    vets = not ci or any(each.words[:2] == ["go", "vet"] for each in ci)
    first = Step("go vet ./...", parallel=True) if vets else Step("go build ./...")
    checks = [step.inside(each) for each in modules for step in (first, Step("go test ./..."))]
    run = Step("go run .") if folder.has("main.go") else None
    return Draft(checks=checks, has_tests=True, run=run)


def jvm(folder: Folder, ci: list[Line]) -> Draft:
    if folder.has("gradlew") or not folder.has("pom.xml"):
        gradle = "./gradlew" if folder.has("gradlew") else "gradle"
        return _tested_by(f"{gradle} --no-daemon check")
    maven = "./mvnw" if folder.has("mvnw") else "mvn"
    # An old failure in one module would hide those of the modules after it.
    report = "" if folder.says("<module>", "pom.xml") else "target/*-reports/TEST-*.xml"
    return Draft(checks=[Step(f"{maven} --batch-mode verify", report=report)], has_tests=True)


def ruby(folder: Folder, ci: list[Line]) -> Draft:
    """Many projects have a Gemfile only for their site or their packaging."""
    has_tests = folder.has("test/**/*.rb")
    commands = {
        "bundle exec rspec": folder.has("spec/**/*_spec.rb"),
        "bin/rails test": has_tests and folder.has("bin/rails"),
        "bundle exec rake test": has_tests
        and not folder.has("bin/rails")
        and folder.says(r"TestTask|task\W+test\b", "Rakefile"),
    }
    checks = [Step(command) for command, applies in commands.items() if applies]
    inputs = ["/Gemfile", "/Gemfile.lock", "*.gemspec"]
    # A job cannot write where gems are usually installed.
    setup = [Step("bundle config set --local path .bundle"), Step("bundle install", inputs=inputs)]
    return Draft(setup, checks, keep=["/.bundle/ruby"], has_tests=bool(checks))


def php(folder: Folder, ci: list[Line]) -> Draft:
    commands = ["composer test"] * ("test" in table(folder.data("composer.json"), "scripts"))
    commands += ["vendor/bin/phpunit"] * folder.has("phpunit.xml*")
    setup = [Step("composer install --no-interaction")]
    return Draft(setup, list(map(Step, commands[:1])), keep=["/vendor"], has_tests=bool(commands))


def mix(folder: Folder, ci: list[Line]) -> Draft:
    setup = [Step("mix deps.get", inputs=["mix.exs", "/mix.lock"])]
    return Draft(setup, [Step("mix test")], keep=["/deps"], has_tests=True)


def dotnet(folder: Folder, ci: list[Line]) -> Draft:
    return _tested_by(shlex.join(["dotnet", "test", *folder.find("*.sln")[:1]]))


def swift(folder: Folder, ci: list[Line]) -> Draft:
    return _tested_by("swift test")


def task_runner(folder: Folder, ci: list[Line]) -> Draft:
    """For a project in which no toolchain has found tests."""
    for runner in RECIPE_FILES:
        known = recipes(folder, runner)
        in_use = {word for each in ci if each.words[0] == runner for word in each.words}
        # A linter that CI does not run may well be red.
        usual = ["lint"] * ("lint" in in_use or not in_use) + ["check", "test", "tests"]
        if goals := [each for each in usual if each in known and not DOES_MORE.search(known[each])]:
            inner = {
                goal for goal in goals for each in goals if f"{runner} {goal}\n" in known[each]
            }
            checks = [Step(f"{runner} {goal}") for goal in goals if goal not in inner]
            return Draft(checks=checks, has_tests=goals != ["lint"])
    in_ci = (posixpath.normpath(each.words[0]) for each in ci if each.cwd == ".")
    named = [each for each in in_ci if re.search(r"(test|check)s?(\.sh)?$", each)]
    for script in folder.find(*named, *_TEST_SCRIPTS, "test.sh", "run[-_]tests.sh"):
        start = "./" if os.access(folder.path / script, os.X_OK) else "sh "
        return _tested_by(start + shlex.quote(script))
    if folder.says(r"(?i)enable_testing|include\(CTest", "CMakeLists.txt"):
        test = "ctest --test-dir build --output-on-failure"
        checks = [Step("cmake -B build"), Step("cmake --build build"), Step(test)]
        return Draft(checks=checks, has_tests=True)
    return Draft()


def _tested_by(command: str) -> Draft:
    return Draft(checks=[Step(command)], has_tests=True)
