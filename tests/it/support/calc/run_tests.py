"""Runs the unittest tests in tests/, and writes a JUnit report to the path that it is given."""

import sys
import unittest
import xml.etree.ElementTree as xml


class Result(unittest.TestResult):
    report = xml.Element("testsuite", name="tests")

    def record(self, test, outcome=None, text=""):
        classname, name = test.id().rsplit(".", 1)
        case = xml.SubElement(self.report, "testcase", classname=classname, name=name)
        if outcome:
            xml.SubElement(case, outcome, message=text.strip().rsplit("\n", 1)[-1]).text = text

    def addSuccess(self, test):
        self.record(test)

    addUnexpectedSuccess = addSuccess

    def addFailure(self, test, error):
        super().addFailure(test, error)
        self.record(test, "failure", self.failures[-1][1])

    addError = addFailure

    def addSkip(self, test, reason):
        self.record(test, "skipped", reason)

    def addExpectedFailure(self, test, error):
        self.record(test, "skipped", "expected failure")


sys.path.insert(0, ".")
result = Result()
unittest.defaultTestLoader.discover("tests", top_level_dir=".").run(result)
xml.ElementTree(result.report).write(sys.argv[1], encoding="utf-8")
sys.exit(0 if result.wasSuccessful() else 1)
