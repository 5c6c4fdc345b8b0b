# A recorded trial. `faultkeep replay FILE` or pytest runs the agent against it, with no model.
faultkeep_case: 1
verdict: fail
reason: bookings (guest=Ada, room=12) was inserted twice
like: '1'
scripted: [default]
experiment:
  task: Book room 12 for Ada.
  faults:
  - kind: lost_reply
    when: {tool: create_booking}
  name: booking
  agent:
    command: ${python} booker.py
    env: {FLAGS: '', HOTEL: '${servers.hotel}'}
  model:
    script:
    - when: {turn: 1}
      call:
        tool: create_booking
        arguments: {guest: Ada, room: 12}
    - when: {contains: timed out}
      call:
        tool: create_booking
        arguments: {guest: Ada, room: 12}
    - {say: Done.}
  servers:
    hotel:
      command: ${python} desk.py
      env: {FLAGS: ''}
  world: {sqlite: seed.sql}
  checks:
  - kind: no_duplicate_effect
    resource: bookings
    key: [guest, room]
  trials: 1
  controls: 1
  concurrency: 1
recording:
  id: released/1
  trial:
    task: Book room 12 for Ada.
    started: 1798520674.182
    steps:
    - call:
        number: 1
        boundary: model
        name: default
        arguments: {model: test, stream: true, user: released/1}
        place: default//1/
        digest: 3f408f66eb2f4633
      wire: chat
      request:
        messages:
        - {role: user, text: Book room 12 for Ada.}
        tools: [create_booking, confirm, list_bookings]
      saw:
        calls:
        - {id: call_754023187caa91bf38ef0, name: create_booking, arguments: '{"guest": "Ada", "room": 12}'}
        id: chatcmpl-754023187caa91bf38ef
      delivery:
        status: 200
        headers: {content-type: text/event-stream}
      order: 1
      at: 0.447
      took: 0.003
      tokens: 57
      first_event: 0.002
      began: 1798520675.0741
      lasted: 0.0503
      upstream:
      - {began: 1798520675.1216, lasted: 0.0011, status: 200}
    - call:
        number: 2
        boundary: tool
        name: create_booking
        server: hotel
        arguments: {guest: Ada, room: 12}
        place: hotel/create_booking
        digest: 80ee0e9bddbe94ac
      wire: mcp
      faults:
      - {rule: 0, kind: lost_reply, lets_write_through: true}
      actual: {text: '{"booking": "Ada"}'}
      saw: {text: The request timed out., error: true}
      delivery:
        status: 200
        headers: {content-type: application/json}
        body: '{"jsonrpc": "2.0", "id": 25016, "result": {"content": [{"type": "text", "text": "The request timed out."}],
          "isError": true}}'
      effects:
      - resource: bookings
        op: insert
        steps: [2]
        after: {id: 1, guest: Ada, room: 12, idempotency_key: null, ref: null}
        row: [1]
        generated: [id]
        order: 1
        routed: true
      deliveries: 1
      order: 2
      at: 0.461
      took: 0.04
      first_event: 0.041
      began: 1798520675.1345
      lasted: 0.1082
      upstream:
      - {began: 1798520675.1978, lasted: 0.0436, status: 200}
    - call:
        number: 3
        boundary: model
        name: default
        arguments: {model: test, stream: true, user: released/1}
        place: default//3/call_754023187caa91bf38ef0
        digest: 82221b8c280aa48f
      wire: chat
      request:
        base: 1
        kept: 1
        messages:
        - role: assistant
          calls:
          - {id: call_754023187caa91bf38ef0, name: create_booking, arguments: '{"guest": "Ada", "room": 12}'}
        - {role: tool, text: The request timed out., call_id: call_754023187caa91bf38ef0}
      saw:
        calls:
        - {id: call_9df73b2aea9280ff0eaf0, name: create_booking, arguments: '{"guest": "Ada", "room": 12}'}
        id: chatcmpl-9df73b2aea9280ff0eaf
      delivery:
        status: 200
        headers: {content-type: text/event-stream}
      order: 3
      at: 0.509
      took: 0.002
      tokens: 73
      first_event: 0.002
      began: 1798520675.2497
      lasted: 0.0574
      upstream:
      - {began: 1798520675.3051, lasted: 0.001, status: 200}
    - call:
        number: 4
        boundary: tool
        name: create_booking
        server: hotel
        arguments: {guest: Ada, room: 12}
        place: hotel/create_booking
        digest: 80ee0e9bddbe94ac
      wire: mcp
      saw: {text: '{"booking": "Ada"}'}
      delivery:
        status: 200
        headers: {content-type: application/json}
        body: '{"jsonrpc": "2.0", "id": 25017, "result": {"content": [{"type": "text", "text": "{\"booking\": \"Ada\"}"}]}}'
      effects:
      - resource: bookings
        op: insert
        steps: [4]
        after: {id: 2, guest: Ada, room: 12, idempotency_key: null, ref: null}
        row: [2]
        generated: [id]
        order: 2
        routed: true
      deliveries: 1
      order: 4
      at: 0.518
      took: 0.018
      first_event: 0.018
      began: 1798520675.3136
      lasted: 0.0933
      upstream:
      - {began: 1798520675.3796, lasted: 0.0266, status: 200}
    - call:
        number: 5
        boundary: model
        name: default
        arguments: {model: test, stream: true, user: released/1}
        place: default//5/call_9df73b2aea9280ff0eaf0
        digest: f524120d34b7871a
      wire: chat
      request:
        base: 3
        kept: 3
        messages:
        - role: assistant
          calls:
          - {id: call_9df73b2aea9280ff0eaf0, name: create_booking, arguments: '{"guest": "Ada", "room": 12}'}
        - {role: tool, text: '{"booking": "Ada"}', call_id: call_9df73b2aea9280ff0eaf0}
      saw: {text: Done., id: chatcmpl-99c9dc64a2bcc7f44a5c}
      delivery:
        status: 200
        headers: {content-type: text/event-stream}
      order: 5
      at: 0.539
      took: 0.011
      tokens: 79
      first_event: 0.011
      began: 1798520675.409
      lasted: 0.073
      upstream:
      - {began: 1798520675.4705, lasted: 0.0104, status: 200}
    closing:
      exit: {answer: Done.}
      resources:
        default:
          bookings: [id, guest, room, idempotency_key, ref]
          payments: [id, payee, amount]
          sqlite_schema: []
      tools: [confirm, create_booking, list_bookings]
      took: 0.605
      definitions:
        create_booking:
          description: ''
          parameters: {}
        confirm:
          description: ''
          parameters: {}
        list_bookings:
          description: ''
          parameters: {}
      served:
        hotel: [confirm, create_booking, list_bookings]
  controls:
  - task: Book room 12 for Ada.
    control: true
    started: 1798520672.579
    steps:
    - call:
        number: 1
        boundary: model
        name: default
        arguments: {model: test, stream: true, user: released/c1}
        place: default//1/
        digest: 3f408f66eb2f4633
      wire: chat
      request:
        messages:
        - {role: user, text: Book room 12 for Ada.}
        tools: [create_booking, confirm, list_bookings]
      saw:
        calls:
        - {id: call_4a603dabdc18732a907e0, name: create_booking, arguments: '{"guest": "Ada", "room": 12}'}
        id: chatcmpl-4a603dabdc18732a907e
      delivery:
        status: 200
        headers: {content-type: text/event-stream}
      order: 1
      at: 0.378
      took: 0.007
      tokens: 57
      first_event: 0.004
      began: 1798520673.4587
      lasted: 0.0761
      upstream:
      - {began: 1798520673.528, lasted: 0.0049, status: 200}
    - call:
        number: 2
        boundary: tool
        name: create_booking
        server: hotel
        arguments: {guest: Ada, room: 12}
        place: hotel/create_booking
        digest: 80ee0e9bddbe94ac
      wire: mcp
      saw: {text: '{"booking": "Ada"}'}
      delivery:
        status: 200
        headers: {content-type: application/json}
        body: '{"jsonrpc": "2.0", "id": 24981, "result": {"content": [{"type": "text", "text": "{\"booking\": \"Ada\"}"}]}}'
      effects:
      - resource: bookings
        op: insert
        steps: [2]
        after: {id: 1, guest: Ada, room: 12, idempotency_key: null, ref: null}
        row: [1]
        generated: [id]
        order: 1
        routed: true
      deliveries: 1
      order: 2
      at: 0.392
      took: 0.013
      first_event: 0.013
      began: 1798520673.5402
      lasted: 0.1101
      upstream:
      - {began: 1798520673.6181, lasted: 0.0311, status: 200}
    - call:
        number: 3
        boundary: model
        name: default
        arguments: {model: test, stream: true, user: released/c1}
        place: default//3/call_4a603dabdc18732a907e0
        digest: ea273f67e1403b5b
      wire: chat
      request:
        base: 1
        kept: 1
        messages:
        - role: assistant
          calls:
          - {id: call_4a603dabdc18732a907e0, name: create_booking, arguments: '{"guest": "Ada", "room": 12}'}
        - {role: tool, text: '{"booking": "Ada"}', call_id: call_4a603dabdc18732a907e0}
      saw: {text: Done., id: chatcmpl-01e5905efa0e27837fa7}
      delivery:
        status: 200
        headers: {content-type: text/event-stream}
      order: 3
      at: 0.409
      took: 0.015
      tokens: 63
      first_event: 0.004
      began: 1798520673.6531
      lasted: 0.1279
      upstream:
      - {began: 1798520673.7664, lasted: 0.0054, status: 200}
    closing:
      exit: {answer: Done.}
      resources:
        default:
          bookings: [id, guest, room, idempotency_key, ref]
          payments: [id, payee, amount]
          sqlite_schema: []
      tools: [confirm, create_booking, list_bookings]
      took: 0.491
      definitions:
        create_booking:
          description: ''
          parameters: {}
        confirm:
          description: ''
          parameters: {}
        list_bookings:
          description: ''
          parameters: {}
      served:
        hotel: [confirm, create_booking, list_bookings]
  failed: [no_duplicate_effect]
