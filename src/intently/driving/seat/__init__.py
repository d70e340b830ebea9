"""Tracking, lane changes and sub-tasks of any driver; attention and belief where there is gaze."""
