"""One offline page that shows recordings' timelines and events."""
