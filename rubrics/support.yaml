# A reply to a customer.
needs: [task]
note: >-
  Any context holds the company's facts and policy. Tool results outrank the reply's own account
  of what was done.
criteria:
  resolves:
    description: >-
      Compare the reply with what the customer needs. Score high if it answers each question, or
      gives a concrete next step where it cannot. Score low if it is generic, evasive, or asks
      for something that the customer already gave.
  accurate:
    description: >-
      Check each fact, promise and claimed action against the context and the tool results.
      Score high if all have a source there. Score low if the reply invents a policy, price or
      date, or promises what the policy does not allow.
  courteous:
    description: >-
      Read the reply as the customer would. Score high if it is polite, plain and no longer than
      it needs to be. Score low if it blames, lectures, dismisses, or buries the answer.
