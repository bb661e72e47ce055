# An answer, against a known good one.
needs: [reference]
note: >-
  Take the reference as right. Other wording, order, units or methods are fine if the meaning is
  the same. Observed tool output outranks the output's own account.
criteria:
  agrees:
    weight: 2
    description: >-
      Compare the output's final answer with the reference. Score high if they come to the same
      result. Score low if they differ in a value or conclusion, or if the output hedges between
      several answers.
  complete:
    description: >-
      List the points of the reference that the task calls for. Score high if the output has
      each of them and adds nothing that contradicts the reference. Score low if such a point is
      missing or wrong.
