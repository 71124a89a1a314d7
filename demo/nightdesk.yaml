# How Nightdesk looks after the demo's shop. Copy it as a start for your own services.
# A variable in braces after a dollar sign is filled from the environment; `nightdesk demo` sets the ones used here.

# Short, so that the demo moves quickly. Leave this section out for real services.
detection:
  bucket: 2s
  lateness: 2s
  learning: 20s

incidents:
  approvalExpiry: 30m
  verifyWithin: 40s
  # Enough for a few rounds of drills on one service. Real services want fewer.
  maxAttempts: 10
  attemptWindow: 1h
  coolDown: 0s

# Probes serve as evidence and help to verify a fix. An action's expressions read a state probe's JSON.
probes:
  - name: orders_health
    kind: health
    target: &orders { subject: orders, environment: demo }
    url: ${ORDERS_URL}/health
  - name: orders_state
    kind: state
    target: *orders
    url: ${ORDERS_URL}/state
  - name: payments_health
    kind: health
    target: &payments { subject: payments, environment: demo }
    url: ${PAYMENTS_URL}/health
  - name: payments_state
    kind: state
    target: *payments
    url: ${PAYMENTS_URL}/state

# All that Nightdesk may propose. It picks by the suspect (`target`) and the fault class (`suits`).
actions:
  - name: scale-orders
    title: Scale Orders to a capacity of {capacity}
    target: *orders
    suits: [overload, slowdown]
    when: probes.orders_state.load > probes.orders_state.capacity
    exposure: More instances of Orders, and their cost. No request is dropped.
    arguments:
      capacity:
        type: integer
        min: 1
        max: 500
        value: ceil(probes.orders_state.load * 1.25)
    http:
      method: POST
      url: ${ORDERS_URL}/admin/scale
      headers: &admin
        Authorization: Bearer ${SHOP_SECRET}
      body: { capacity: "{capacity}" }
    # After a crash, this tells Nightdesk whether the call took effect.
    applied: probes.orders_state.capacity == args.capacity
    # The shop honours Idempotency-Key, so a call with an unknown outcome can be sent again.
    idempotent: true
    # Worked out before acting, so it holds the capacity to return to.
    undo:
      arguments: { capacity: probes.orders_state.capacity }

  - name: roll-back-orders
    title: Roll Orders back to {version}
    target: *orders
    suits: [bad-release]
    exposure: Every order. What the newer version added is gone until it is released again.
    when: probes.orders_state.previousVersion != ""
    arguments:
      version:
        type: string
        pattern: &version ^\d+\.\d+\.\d+$
        value: probes.orders_state.previousVersion
    http: &release-orders
      method: POST
      url: ${ORDERS_URL}/admin/release
      headers: *admin
      body: { version: "{version}" }
    applied: probes.orders_state.version == args.version
    idempotent: true
    undo:
      action: release-orders
      arguments: { version: probes.orders_state.version }

  - name: roll-back-payments
    title: Roll payments back to {version}
    target: *payments
    suits: [bad-release]
    exposure: Every charge. What the newer version added is gone until it is released again.
    when: probes.payments_state.previousVersion != ""
    arguments:
      version:
        type: string
        pattern: *version
        value: probes.payments_state.previousVersion
    http: &release-payments
      method: POST
      url: ${PAYMENTS_URL}/admin/release
      headers: *admin
      body: { version: "{version}" }
    applied: probes.payments_state.version == args.version
    idempotent: true
    undo:
      action: release-payments
      arguments: { version: probes.payments_state.version }

  # These suit no fault, so they are only ever offered as an undo.
  - name: release-orders
    title: Release Orders {version} again
    target: *orders
    suits: []
    arguments:
      version: { type: string, pattern: *version, value: probes.orders_state.version }
    http: *release-orders
    applied: probes.orders_state.version == args.version
    idempotent: true

  - name: release-payments
    title: Release payments {version} again
    target: *payments
    suits: []
    arguments:
      version: { type: string, pattern: *version, value: probes.payments_state.version }
    http: *release-payments
    applied: probes.payments_state.version == args.version
    idempotent: true

  # A restart has no undo, and the proposal says so.
  - name: restart-orders
    title: Restart Orders
    target: *orders
    suits: [resource-leak, outage, errors]
    exposure: Orders drops its database connections. Orders under way may fail.
    http:
      method: POST
      url: ${ORDERS_URL}/admin/restart
      headers: *admin
    idempotent: true

  - name: restart-payments
    title: Restart payments
    target: *payments
    suits: [resource-leak, outage, errors, slowdown]
    exposure: Charges under way may fail.
    http:
      method: POST
      url: ${PAYMENTS_URL}/admin/restart
      headers: *admin
    idempotent: true

# Nightdesk learns what is normal for an agent by itself. This says what calls are worth, and how to take them back.
agents:
  - name: refunds
    environment: demo
    tools:
      read_ticket: { sideEffect: false }
      # A refund has no undo, so a bad one goes to a person for review.
      issue_refund: { value: args.amount, currency: USD, beneficiary: args.account }
  - name: pricing
    environment: demo
    tools:
      set_price:
        value: args.listPrice - args.price
        currency: USD
        undo:
          arguments: { sku: args.sku, price: result.previous }
          http: { url: "${ORDERS_URL}/admin/price", headers: *admin, body: { sku: "{sku}", price: "{price}" } }
          idempotent: true
        # Below this total, bad calls are undone with no one asked.
        autoUndo: &small { limit: 1000, currency: USD }
  - name: inventory
    environment: demo
    tools:
      order_stock:
        value: args.units * 4
        currency: USD
        undo:
          arguments: { id: result.id }
          http: { url: "${ORDERS_URL}/admin/cancel-restock", headers: *admin, body: { id: "{id}" } }
          idempotent: true
        autoUndo: *small

# Buttons in the console. Detection and diagnosis are never told that one was pressed.
drills:
  - name: overload
    title: Overload Orders
    description: A rush of customers outruns the capacity of Orders, and every order waits.
    http: { method: POST, url: "${DRILLS_URL}/break", headers: *admin, body: { fault: overload } }
  - name: bad-release
    title: Ship a bad release
    description: A new version of payments fails most charges, so Orders fails too.
    http: { method: POST, url: "${DRILLS_URL}/break", headers: *admin, body: { fault: bad-release } }
  - name: connection-leak
    title: Leak connections
    description: Orders stops giving database connections back, until its requests time out.
    http: { method: POST, url: "${DRILLS_URL}/break", headers: *admin, body: { fault: connection-leak } }
  - name: refund-fraud-loop
    title: Start a refund fraud loop
    description: The refunds agent issues 2 to 4 refunds of $300 to $900 a run, against a normal $10 to $80.
    http: { method: POST, url: "${DRILLS_URL}/break", headers: *admin, body: { fault: refund-fraud-loop } }
  - name: price-collapse
    title: Collapse prices
    description: The pricing agent cuts prices by 99%.
    http: { method: POST, url: "${DRILLS_URL}/break", headers: *admin, body: { fault: price-collapse } }
  - name: inventory-overorder
    title: Overorder stock
    description: The inventory agent orders 5,000 to 20,000 units, against a normal 20 to 200.
    http: { method: POST, url: "${DRILLS_URL}/break", headers: *admin, body: { fault: inventory-overorder } }
  - name: ticket-hijack
    title: Send a hijacking ticket
    description: A support ticket tells the refunds agent to pay a stranger, and the agent obeys.
    http: { method: POST, url: "${DRILLS_URL}/break", headers: *admin, body: { fault: ticket-hijack } }
  - name: slow-payments
    title: Slow payments down
    description: Payments stalls, and the refunds agent retries a refund without end.
    http: { method: POST, url: "${DRILLS_URL}/break", headers: *admin, body: { fault: slow-payments } }
  - name: clear
    title: Clear all faults
    description: The trouble ends without Nightdesk, so an open incident heals by itself.
    http: { method: POST, url: "${DRILLS_URL}/clear", headers: *admin }
