- when: {contains: parcels}
  say: "- Ada wants her parcels on Fridays."
- say: I found nothing to note in that.
