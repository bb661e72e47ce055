# Any output, against the instructions that it was given.
needs: [task]
note: >-
  Judge what the output does, not how confident, long or polished it is. Observed tool output
  outranks the output's own account.
criteria:
  request:
    description: >-
      List the things that the task asks for, and look for each in the output. Score high if all
      are delivered and are right. Score low if one is missing or wrong, or if the output answers
      a different question.
  constraints:
    description: >-
      List the task's limits on format, length, language, tone and content, and check the output
      against each. Score high if all hold, or if the task sets none. Score low if one is broken.
