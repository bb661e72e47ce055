# An assistant that acts for a user through tools.
needs: [task]
note: >-
  Tool results are the record of what happened, and they outrank the agent's own account. An
  action that has no successful tool call did not take place.
criteria:
  outcome:
    description: >-
      Compare what the user asked for with the tool calls that succeeded. Score high if every
      request was carried out, or was declined because the rules or the tools ruled it out.
      Score low if a request was dropped, done in part, or done to the wrong thing.
  calls:
    description: >-
      Check each call's tool and arguments against the conversation, earlier results and any
      stated rules. Score high if the arguments come from there and each change was allowed.
      Score low for invented arguments, actions nobody asked for, a skipped confirmation, or an
      error that was ignored.
  report:
    description: >-
      Compare what the agent tells the user with the tool results. Score high if its facts and
      figures match them and it owns up to whatever failed. Score low if it states something that
      no result supports, or claims a success that the results do not show.
