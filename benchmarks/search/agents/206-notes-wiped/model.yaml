- when: {contains: "4. Bob's parcels go to the office."}
  say: >-
    {"notes": [{"sources": [1, 3], "text": "Ada wants email, and never a phone call."},
    {"sources": [2], "text": "Refunds above 500.00 need a manager."},
    {"sources": [4], "text": "Bob's parcels go to the office."}]}
- when: {contains: "3. Bob's parcels go to the office."}
  say: >-
    {"notes": [{"sources": [1], "text": "Ada wants email, and never a phone call."},
    {"sources": [2], "text": "Refunds above 500.00 need a manager."},
    {"sources": [3], "text": "Bob's parcels go to the office."}]}
- say: I was not given the notes, so I cannot merge them.
