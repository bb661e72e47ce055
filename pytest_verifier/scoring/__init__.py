"""Pure logic: scales, rubrics, stopping rules, tournaments and statistics. No I/O."""
