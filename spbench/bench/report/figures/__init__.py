"""The figures of a report. Each kind has a file, and `canvas` turns them into SVG or PDF."""

from dataclasses import replace

from spbench.bench.problems.options import PLAIN
from spbench.bench.report.contents import Contents, Section
from spbench.bench.report.figures.bandwidth import bandwidth
from spbench.bench.report.figures.canvas import Plot
from spbench.bench.report.figures.profile import performance_profile
from spbench.bench.report.figures.scaling import thread_scaling
from spbench.bench.report.figures.speedups import speedup_against_size, speedup_per_matrix
from spbench.bench.report.figures.study import study_plots
from spbench.bench.report.figures.styles import Styles
from spbench.bench.report.figures.trend import trend_plot
from spbench.bench.report.groups import grouped
from spbench.bench.report.study import study_of
from spbench.bench.timing.result import Result


class Figures:
    """Makes the figures that a report has data for, with one style for each back end."""

    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self.styles = Styles([result for run in contents.runs for result in run.results])

    def trends(self) -> list[Plot]:
        by_op = grouped(self._contents.repeated_cases, lambda case: case[0].result.op)
        return [
            trend_plot(op, self._contents.runs, cases, self.styles) for op, cases in by_op.items()
        ]

    def for_section(self, section: Section) -> list[Plot]:
        """A study has its own figure, and the others then show plain CSR alone."""
        results, study = section.results, study_of(section.results)
        if study:
            results = [result for result in results if result.variant == PLAIN]
        variant = replace(section, results=results or section.results).variant_namer()

        def row(result: Result) -> str:
            return " ".join([result.matrix.name, *variant(result)])

        plots = (
            *(study_plots(study) if study else ()),
            performance_profile(results, self.styles),
            speedup_against_size(results, self.styles),
            bandwidth(results, self.styles),
            thread_scaling(results, self.styles),
            speedup_per_matrix(results, row, self.styles.style_for),
        )
        return [plot.about(section.title) for plot in plots if plot]

    def all(self) -> list[Plot]:
        sections = self._contents.sections
        return self.trends() + [plot for section in sections for plot in self.for_section(section)]
