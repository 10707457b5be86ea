import argparse
import sys

from benchmarks.analysis import report_analysis
from benchmarks.comparison import compare
from benchmarks.dream import report_dream
from benchmarks.long_conversation import report_long_conversation
from benchmarks.recovery import report_recovery
from benchmarks.search import report_search
from benchmarks.workloads import workload_names
from treadle.terminal.errors import CommandError


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description="Time Treadle beside DBOS and LangGraph.")
    parser.add_argument(
        "what",
        nargs="?",
        choices=[*workload_names(), "long", "analysis", "recovery", "search", "dream"],
        help="default: all but recovery",
    )
    parser.add_argument("--seconds", type=float, default=10, help="how long each system is under load (default: 10)")
    parser.add_argument("--rounds", type=int, default=3, help="how often each figure is taken (default: 3)")
    arguments = parser.parse_args()
    if arguments.seconds <= 0 or arguments.rounds <= 0:
        parser.error("--seconds and --rounds must be above 0")
    if arguments.what == "recovery":
        report_recovery(arguments.rounds)
        return
    for what in [arguments.what] if arguments.what else [*workload_names(), "long", "analysis", "search", "dream"]:
        if what == "long":
            report_long_conversation(arguments.rounds)
        elif what == "search":
            report_search()
        elif what == "dream":
            report_dream()
        elif what == "analysis":
            report_analysis(arguments.rounds)
        else:
            compare(what, arguments.seconds, arguments.rounds)


try:
    main()
except CommandError as error:
    sys.exit(str(error))
