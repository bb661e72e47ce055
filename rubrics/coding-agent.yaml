# A whole run of an agent that works in a terminal or an editor.
needs: [task]
note: >-
  What a command or tool printed outranks what the agent says about it. A claim of success
  that no output supports counts for nothing, and one that an output contradicts counts against
  the run.
criteria:
  specification:
    description: >-
      List what the task requires: files, paths, names, formats and constraints. Look for each
      in the agent's commands and edits. Score high if every requirement was carried out as
      written. Score low if one was skipped, swapped for something easier, or met by weakening
      the checks.
  output:
    description: >-
      Look at the last outputs that show the result: test runs, program output, file contents.
      Score high if they were produced after the final change and show what the task asks for.
      Score low if they show something else, or if the result was never run or inspected.
  failures:
    description: >-
      Look through the tool results for errors, tracebacks, failing tests, timeouts and non-zero
      exits. Score high if there are none, or if a later output shows each one resolved. Score
      low if one that bears on the task is still open at the end, or was silenced and not fixed.
