"""Measures the annotator's work: the real loop, run against a simulated annotator who knows the truth."""

from landloop.simulation.annotator import Annotator, Habit
from landloop.simulation.result import SimulationResult
from landloop.simulation.runs import Setup, simulate

__all__ = ["Annotator", "Habit", "Setup", "SimulationResult", "simulate"]
