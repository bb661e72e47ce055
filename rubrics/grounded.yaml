# An answer or summary that must keep to the given documents.
needs: [context]
note: >-
  The context is the only source of facts here, with any tool results, which outrank the output's
  own account. Saying that the context does not hold the answer is right when it does not.
criteria:
  supported:
    description: >-
      Find each claim of the output in the context. Score high if the context states or plainly
      implies every claim. Score low if the output adds a fact that the context does not give,
      even a true one.
  consistent:
    description: >-
      Compare the output's names, numbers, dates and conditions with the context. Score high if
      all agree. Score low if one is changed, reversed, or attached to the wrong thing.
