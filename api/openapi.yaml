openapi: 3.0.3
info:
  title: Muster agent API
  version: "1"
  description: |
    Says whether a fleet's background work is happening, on which node, and
    what has drifted. Any agent answers for the whole fleet.

    This document lists exactly the fields that this agent sends. A later agent
    may send more, so a client should ignore fields that it does not know.
    Every GET route also answers HEAD, and every response has an `X-Request-Id`.

    `x-roles` and `x-scope` give each route's access rule. A caller with roles
    needs one of `x-roles`; a caller with scopes needs `x-scope`; a caller with
    both needs both.
security:
  - bearerAuth: []
tags:
  - {name: fleet, description: Reconcilers and nodes. These routes work without quorum.}
  - {name: estate, description: The declared estate and its ledger. These routes need quorum.}
  - {name: agent, description: Probes and this document. These routes need no token.}

paths:
  /v1/observability/admin/reconcilers/fleet:
    get:
      operationId: getFleet
      tags: [fleet]
      summary: Every reconciler's verdict across the fleet
      description: An agent that cannot speak for the fleet answers 503, and never passes off its own rows as the fleet's.
      x-roles: &anyRole [viewer, reporter, operator, auditor, approver, admin]
      x-scope: fleet:read
      parameters:
        - name: view
          in: query
          description: "`summary` leaves out each entry's `nodes`."
          schema: {type: string, enum: [full, summary], default: full}
      responses:
        "200":
          description: The reconcilers, by name. A Fleet, or with `view=summary` a FleetSummary.
          content:
            application/json:
              schema:
                anyOf:
                  - $ref: "#/components/schemas/Fleet"
                  - $ref: "#/components/schemas/FleetSummary"
        "400": {$ref: "#/components/responses/InvalidInput"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/FleetUnavailable"}

  /v1/observability/admin/reconcilers/fleet/{name}:
    get:
      operationId: getReconciler
      tags: [fleet]
      summary: One reconciler, with every node's row
      x-roles: *anyRole
      x-scope: fleet:read
      parameters:
        - $ref: "#/components/parameters/Name"
      responses:
        "200":
          description: The reconciler.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/FleetEntry"}
        "400": {$ref: "#/components/responses/InvalidInput"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404":
          description: "`NOT_FOUND`: no node defines a reconciler of that name."
          content: &problem
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/FleetUnavailable"}

  /v1/observability/admin/reconcilers:
    get:
      operationId: getLocal
      tags: [fleet]
      summary: The answering node's own rows
      description: For looking into one node. A standby reads `never_ran` here while the work goes well elsewhere.
      x-roles: *anyRole
      x-scope: fleet:read
      responses:
        "200":
          description: The node's name and rows.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/LocalStatus"}
        "400": {$ref: "#/components/responses/InvalidInput"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "500": {$ref: "#/components/responses/Internal"}

  /v1/observability/admin/reconcilers/{name}/report:
    post:
      operationId: report
      tags: [fleet]
      summary: Record the result of work that ran outside the agent
      x-roles: [reporter, operator, admin]
      x-scope: fleet:report
      parameters:
        - $ref: "#/components/parameters/Name"
      requestBody:
        required: true
        description: At most 1 MiB. It is read as JSON whatever its Content-Type.
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Report"}
            example: {health: degraded, drift: 2, message: two volumes were skipped}
      responses:
        "204": {description: The report is recorded.}
        "400": {$ref: "#/components/responses/InvalidInput"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404":
          description: "`NOT_FOUND`: this node has no reconciler of that name with `push: true`."
          content: *problem
        "409":
          description: "`CONFLICT`: the reconciler is disabled, or has too many sources."
          content: *problem
        "413":
          description: "`TOO_LARGE`: the body is over 1 MiB."
          content: *problem
        "500": {$ref: "#/components/responses/Internal"}

  /v1/nodes:
    get:
      operationId: getNodes
      tags: [fleet]
      summary: The roster, and the state of the control plane
      description: Answers even while the fleet route gives 503.
      x-roles: *anyRole
      x-scope: fleet:read
      responses:
        "200":
          description: Every node that has not been forgotten, by name.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Roster"}
        "400": {$ref: "#/components/responses/InvalidInput"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "500": {$ref: "#/components/responses/Internal"}

  /v1/nodes/{id}:
    delete:
      operationId: forgetNode
      tags: [fleet]
      summary: Remove a lost node and its rows from the whole fleet
      x-roles: [operator, admin]
      x-scope: fleet:operate
      parameters:
        - {name: id, in: path, required: true, description: The node's name., schema: {type: string}}
      responses:
        "204": {description: The node is forgotten.}
        "400": {$ref: "#/components/responses/InvalidInput"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404":
          description: "`NOT_FOUND`: the roster has no such node."
          content: *problem
        "409":
          description: "`CONFLICT`: the node is alive, or `cluster.voters` names it."
          content: *problem
        "500": {$ref: "#/components/responses/Internal"}

  /v1/watch:
    get:
      operationId: watch
      tags: [fleet]
      summary: Follow the fleet, the roster and the estate as they change
      description: |
        Server-sent events. Each is named `update` and has one `data` line, an
        Update. The first holds everything; later ones hold what changed. A
        healthy stream is never quiet for more than two seconds, so treat a
        longer silence as a lost agent. There is no replay: a new connection
        starts from a new first event.
      x-roles: *anyRole
      x-scope: fleet:read
      responses:
        "200":
          description: The stream.
          content:
            text/event-stream:
              schema: {type: string}
              x-event-data: {$ref: "#/components/schemas/Update"}
        "400": {$ref: "#/components/responses/InvalidInput"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429":
          description: "`TOO_MANY_STREAMS`: the agent already serves 512."
          content: *problem
        "500": {$ref: "#/components/responses/Internal"}

  /api/estate:
    get:
      operationId: getEstateReport
      tags: [estate]
      summary: The report of the last run
      description: The report is replicated, so every node gives the same one.
      x-roles: [auditor, admin]
      x-scope: estate:read
      responses:
        "200":
          description: The report.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/EstateReport"}
        "400": {$ref: "#/components/responses/InvalidInput"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404":
          description: "`NOT_FOUND`: there has been no run yet."
          content: *problem
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/NoQuorum"}

  /api/estate/drift:
    get:
      operationId: getEstateDrift
      tags: [estate]
      summary: What a run would do now
      description: Reads the declaration afresh, and changes nothing.
      x-roles: [auditor, admin]
      x-scope: estate:read
      responses:
        "200":
          description: The objects that do not match the declaration.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/EstateDrift"}
        "400": {$ref: "#/components/responses/InvalidInput"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "422": {$ref: "#/components/responses/InvalidDeclaration"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/NoQuorum"}

  /api/estate/reconcile:
    post:
      operationId: reconcileEstate
      tags: [estate]
      summary: Apply the declaration
      description: Creates and updates, and never deletes. It is safe to repeat. The ledger records the caller. There is no body.
      x-roles: [admin]
      x-scope: estate:reconcile
      responses:
        "200":
          description: The run's report. Check `failed`, since a run with failed entries is still a 200.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/EstateReport"}
        "400": {$ref: "#/components/responses/InvalidInput"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "422": {$ref: "#/components/responses/InvalidDeclaration"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/NoQuorum"}

  /api/audit:
    get:
      operationId: getAudit
      tags: [estate]
      summary: A page of the ledger, oldest first
      x-roles: [auditor, admin]
      x-scope: audit:read
      parameters:
        - name: after
          in: query
          description: Only entries with a higher id. Pass the last id of one page to get the next.
          schema: {type: integer, format: int64, minimum: 0, default: 0}
        - name: limit
          in: query
          description: The most entries to return.
          schema: {type: integer, minimum: 1, maximum: 1000, default: 100}
      responses:
        "200":
          description: The page. It is empty past the end.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Ledger"}
        "400": {$ref: "#/components/responses/InvalidInput"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/NoQuorum"}

  /healthz:
    get:
      operationId: getHealth
      tags: [agent]
      summary: Whether the agent is serving
      security: []
      responses:
        "200": {$ref: "#/components/responses/OK"}
        "403": {$ref: "#/components/responses/Forbidden"}

  /readyz:
    get:
      operationId: getReady
      tags: [agent]
      summary: Whether the fleet route would answer
      security: []
      responses:
        "200": {$ref: "#/components/responses/OK"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/FleetUnavailable"}

  /openapi.yaml:
    get:
      operationId: getOpenAPI
      tags: [agent]
      summary: This document
      security: []
      responses:
        "200":
          description: The document.
          content:
            application/yaml:
              schema: {type: object}
        "403": {$ref: "#/components/responses/Forbidden"}

components:
  securitySchemes:
    bearerAuth:
      type: http
      scheme: bearer
      description: A token from `auth.tokens`. On the agent's Unix socket none is needed, and the caller is `unix:<user>`.

  parameters:
    Name: {name: name, in: path, required: true, description: The reconciler's name., schema: {type: string}}

  responses:
    OK:
      description: The word `ok`.
      content:
        text/plain:
          schema: {type: string}
    InvalidInput:
      description: "`INVALID_INPUT`: the query or body is wrong. `errors` lists the faults, up to 50."
      content: *problem
    Unauthenticated:
      description: "`UNAUTHENTICATED`: the token is missing or unknown."
      headers:
        WWW-Authenticate: {required: true, description: The Bearer challenge., schema: {type: string}}
      content: *problem
    Forbidden:
      description: >-
        `FORBIDDEN`: the caller lacks the role or scope that `detail` names. Or
        `auth.enforce` is off, and the request has a foreign Host or web origin.
      content: *problem
    InvalidDeclaration:
      description: "`INVALID_DECLARATION`: the declaration cannot be read or parsed. Nothing was changed."
      content: *problem
    Internal:
      description: "`INTERNAL`: the agent's log has the cause, under the `requestId`."
      content: *problem
    FleetUnavailable:
      description: "`FLEET_UNAVAILABLE`: gossip is off, or the node expects peers and has never heard one."
      content: *problem
    NoQuorum:
      description: "`NO_QUORUM`: a majority of the voters cannot be reached."
      content: *problem

  schemas:
    Health:
      type: string
      description: |
        A verdict. From worst to best:
        `failed`, the pass went wrong;
        `degraded`, drift is left or a report is overdue;
        `unknown`, there is no fresh evidence, or no leader;
        `restoring`, a repair is under way;
        `never_ran`, no pass has ended yet;
        `converged`, the pass found nothing wrong.
        `disabled` work is not meant to run, and is no fault.
      enum: [converged, degraded, failed, restoring, never_ran, disabled, unknown]
    Kind:
      type: string
      description: What sort of work a reconciler does. It changes no rule.
      enum: [substrate-reconciler, pack-reconciler, sampler]

    Fleet:
      type: object
      additionalProperties: false
      required: [items]
      properties:
        items: {type: array, description: The reconcilers., items: {$ref: "#/components/schemas/FleetEntry"}}
    FleetSummary:
      type: object
      additionalProperties: false
      required: [items]
      properties:
        items: {type: array, description: The reconcilers., items: {$ref: "#/components/schemas/SummaryEntry"}}
    SummaryEntry:
      type: object
      description: A FleetEntry without its rows.
      additionalProperties: false
      required: [name, kind, leaderGated, leaderNodeId, health, stale, freshNodes, totalNodes, drift, blocked, intervalSeconds]
      properties: &entryFields
        name: {type: string, description: The reconciler's name.}
        kind: {$ref: "#/components/schemas/Kind"}
        leaderGated: {type: boolean, description: "True if one node does the work for all, false if each does its own."}
        leaderNodeId: {type: string, description: "The node that ran the latest pass of leader-gated work. Empty if none leads, and for per-node work."}
        health: {$ref: "#/components/schemas/Health"}
        stale: {type: boolean, description: At least one row is stale and was left out of `health`.}
        reason:
          type: string
          description: >-
            Why `health` is `disabled` or `unknown`. For example "switched off by
            an operator", or "not available on the single-node install profile".
        freshNodes: {type: integer, minimum: 0, description: How many rows are fresh.}
        totalNodes: {type: integer, minimum: 0, description: "How many rows there are, even where `nodes` is cut or left out."}
        drift: {type: integer, minimum: 0, description: "Items that are wrong: the sum of the fresh rows, or for leader-gated work the highest counted pass."}
        blocked: {type: integer, minimum: 0, description: "Items that wait on their owner, totalled as `drift` is."}
        since: {type: string, format: date-time, description: "When the evidence for this health began, if that is known."}
        decidedBy: {type: string, description: The node whose row set `health`.}
        message: {type: string, description: That row's message.}
        overdue: {type: boolean, description: A counted row is overdue.}
        intervalSeconds: {type: number, minimum: 0, description: The time between passes.}
        push: {type: boolean, description: The work runs outside the agent and is reported to it.}
        takeTurns: {type: boolean, description: The nodes run leader-gated work in rotation.}
        runbook: {type: string, description: Where to read what to do about a fault.}
        neverReported: {type: array, items: {type: string}, description: Nodes that define pushed work and have neither taken nor been the source of a report.}
        definitionDiffers: {type: array, items: {type: string}, description: Nodes whose definition of the reconciler is not the commonest.}
    FleetEntry:
      type: object
      description: |
        One reconciler, merged from the fresh rows of all nodes. Per-node work
        has the health of its worst row. Leader-gated work has the worst of the
        leader's pass, the passes that ended within one interval of it, and any
        tick that failed before it could run; with no leader it is `unknown`.
      additionalProperties: false
      required: [name, kind, leaderGated, leaderNodeId, health, stale, nodes, freshNodes, totalNodes, drift, blocked, intervalSeconds]
      properties:
        <<: *entryFields
        nodes:
          type: array
          description: The leader's row, then fresh problems, stale rows and the rest. Empty if there has never been a row.
          items: {$ref: "#/components/schemas/NodeRow"}
    NodeRow:
      type: object
      description: What one node last said about one reconciler. Times are on the answering node's clock.
      additionalProperties: false
      required: [nodeId, health, isLeader, drift, reportedAt, stale, counted]
      properties: &rowFields
        nodeId: {type: string, description: "The node or, for pushed work, the report's source."}
        health: {$ref: "#/components/schemas/Health"}
        lastRanAt: {type: string, format: date-time, description: When the node's last pass ended. Left out if it has run none.}
        isLeader: {type: boolean, description: This node leads the leader-gated work.}
        drift: {type: integer, minimum: 0, description: Items that the last pass left wrong.}
        blocked: {type: integer, minimum: 0, description: Items that wait on their owner. They never affect health.}
        reportedAt: {type: string, format: date-time, description: When the row was last stamped.}
        stale: {type: boolean, description: "The row is older than three intervals and than `freshnessFloor`, so its health counts for nothing."}
        counted: {type: boolean, description: "The row took part in the entry's health. A fresh row that did not is a standby, or disabled."}
        message: {type: string, description: One line about the last pass.}
        since: {type: string, format: date-time, description: When the row took on this health.}
        fence: {type: integer, format: int64, minimum: 1, description: "The fencing token of the last pass, if it ran under a lock."}
        overdue: {type: boolean, description: A pushed row is older than its interval and grace.}
        via: {type: string, description: "The node that took a pushed report, if that is not its source."}
    LocalStatus:
      type: object
      additionalProperties: false
      required: [nodeId, items]
      properties:
        nodeId: {type: string, description: The node that answered.}
        items: {type: array, description: Its rows., items: {$ref: "#/components/schemas/LocalRow"}}
    LocalRow:
      type: object
      description: A NodeRow with its reconciler.
      additionalProperties: false
      required: [name, kind, leaderGated, nodeId, health, isLeader, drift, reportedAt, stale, counted]
      properties:
        <<: *rowFields
        name: {type: string, description: The reconciler's name.}
        kind: {$ref: "#/components/schemas/Kind"}
        leaderGated: {type: boolean, description: One node does the work for all.}
    Report:
      type: object
      description: A null field counts as left out.
      additionalProperties: false
      required: [health]
      properties:
        health: {type: string, enum: [converged, degraded, failed, restoring, unknown], description: How the work went.}
        drift: {type: integer, minimum: 0, maximum: 1000000000, description: Items that are still wrong.}
        blocked: {type: integer, minimum: 0, maximum: 1000000000, description: Items that wait on their owner.}
        message: {type: string, description: One line that every role can read. A long one is cut.}
        isLeader: {type: boolean, description: The source leads this leader-gated work.}
        source: {type: string, description: What ran the work. The default is the node that takes the report.}

    Roster:
      type: object
      additionalProperties: false
      required: [cluster, items]
      properties:
        cluster: {$ref: "#/components/schemas/Cluster"}
        items: {type: array, description: The nodes., items: {$ref: "#/components/schemas/Node"}}
    Cluster:
      type: object
      description: Who is answering, and how the control plane looks from there.
      additionalProperties: false
      required: [name, nodeId, quorum, droppedDatagrams]
      properties:
        name: {type: string, description: The cluster's name.}
        nodeId: {type: string, description: The node that answered.}
        quorum:
          type: string
          description: >-
            Only `ok` grants locks. `forming` waits to see every voter for the
            first time, `lost` has no majority, and `split` means that live nodes
            belong to different clusters.
          enum: [ok, forming, lost, split]
        quorumDetail: {type: string, description: "Why `quorum` is not `ok`, and what to do."}
        controlLeader: {type: string, description: The node that leads the control plane.}
        droppedDatagrams: {type: integer, format: int64, minimum: 0, description: Gossip messages that this node could not use or queue.}
    Node:
      type: object
      additionalProperties: false
      required: [nodeId, state, voter, rows, staleRows]
      properties:
        nodeId: {type: string, description: The node's name.}
        state: {type: string, enum: [alive, left, failed], description: "A node that `left` said goodbye; one that `failed` did not."}
        address: {type: string, description: Its gossip address.}
        version: {type: string, description: Its agent's version.}
        voter: {type: boolean, description: "`cluster.voters` names it."}
        neverSeen: {type: boolean, description: It is a listed voter that no node has heard from.}
        lastHeardAt: {type: string, format: date-time, description: The time of the newest word from it.}
        clockSkewSeconds: {type: number, description: "Its clock less the answering node's, once measured."}
        rows: {type: integer, minimum: 0, description: How many rows it has.}
        staleRows: {type: integer, minimum: 0, description: How many of those are stale.}
        problems: {type: array, items: {type: string}, description: "Faults of the node itself, each with what to change."}

    ObjectKind:
      type: string
      description: A kind of estate object.
      enum: [marketplace, grant, webhook, audit-sink]
    EstateReport:
      type: object
      additionalProperties: false
      required: [ranAt, trigger, entries, created, updated, unchanged, failed, nodeId]
      properties:
        ranAt: {type: string, format: date-time, description: When the run took place.}
        trigger: {type: string, enum: [startup, api], description: What started it.}
        entries: {type: array, description: What it did with each declared object., items: {$ref: "#/components/schemas/EstateEntry"}}
        created: {type: integer, minimum: 0, description: How many objects it created.}
        updated: {type: integer, minimum: 0, description: How many it updated.}
        unchanged: {type: integer, minimum: 0, description: How many already matched.}
        failed: {type: integer, minimum: 0, description: How many entries it could not apply.}
        nodeId: {type: string, description: The node that ran it.}
    EstateEntry:
      type: object
      additionalProperties: false
      required: [kind, name, action, detail]
      properties:
        kind: {$ref: "#/components/schemas/ObjectKind"}
        name: {type: string, description: The object's name. A grant's is `principal/role/marketplace`.}
        action: {type: string, enum: [created, updated, unchanged, failed], description: What the run did.}
        detail: {type: string, nullable: true, description: "The fields that changed, or the fault; otherwise null. It holds no secret."}
    EstateDrift:
      type: object
      additionalProperties: false
      required: [nodeId, items, declared, missing, changed, invalid, undeclared, differingNodes]
      properties:
        <<: &driftCounts
          declared: {type: integer, minimum: 0, description: How many entries the declaration has.}
          missing: {type: integer, minimum: 0, description: Declared objects that do not exist.}
          changed: {type: integer, minimum: 0, description: Declared objects that differ.}
          invalid: {type: integer, minimum: 0, description: Entries that would fail.}
          undeclared: {type: integer, minimum: 0, description: Objects that the declaration does not name. They are no fault.}
          differingNodes: {type: integer, minimum: 0, description: Live nodes that hold another declaration.}
        nodeId: {type: string, description: The node whose declaration was compared. Empty if no live node has one.}
        items: {type: array, description: The objects that do not match., items: {$ref: "#/components/schemas/DriftItem"}}
        differingNodeIds: {type: array, items: {type: string}, description: The names of the nodes that hold another declaration.}
    DriftItem:
      type: object
      additionalProperties: false
      required: [kind, name, state]
      properties:
        kind: {$ref: "#/components/schemas/ObjectKind"}
        name: {type: string, description: The object's name.}
        state: {type: string, enum: [missing, changed, invalid, undeclared], description: How it stands against the declaration.}
        fields: {type: array, items: {type: string}, description: The names of the fields in which a changed object differs.}
        detail: {type: string, description: Why an invalid entry would fail.}
    Ledger:
      type: object
      additionalProperties: false
      required: [items]
      properties:
        items: {type: array, description: The entries., items: {$ref: "#/components/schemas/LedgerEntry"}}
    LedgerEntry:
      type: object
      additionalProperties: false
      required: [id, ts, principal, event, detail]
      properties:
        id: {type: integer, format: int64, minimum: 1, description: Rises by one with each entry.}
        ts: {type: string, format: date-time, description: When it happened.}
        principal: {type: string, description: Who did it. A run's changes are made by `config-reconciler`.}
        event:
          type: string
          description: What happened.
          enum:
            - estate-reconcile-triggered
            - estate-reconciliation-failed
            - marketplace-registered
            - sync-mode-changed
            - role-granted
            - webhook-subscriber-created
            - webhook-subscriber-updated
            - audit-sink-created
            - audit-sink-updated
        detail: {type: string, description: What it happened to.}

    Update:
      type: object
      description: One event of the watch stream. A field that is left out has not changed, and an event with only `at` is a heartbeat.
      additionalProperties: false
      required: [at]
      properties:
        at: {type: string, format: date-time, description: The agent's clock. Read every other time against it.}
        cluster: {$ref: "#/components/schemas/Cluster"}
        unavailable: {type: string, description: "Why the fleet route answers 503, in which case every item is removed. Empty when it answers."}
        items: {type: array, description: "New and changed reconcilers, whole but for `nodes`, which is cut to 16 rows.", items: {$ref: "#/components/schemas/FleetEntry"}}
        removedItems: {type: array, items: {type: string}, description: The names of reconcilers that are gone.}
        nodes: {type: array, description: New and changed nodes., items: {$ref: "#/components/schemas/Node"}}
        removedNodes: {type: array, items: {type: string}, description: The names of nodes that are gone.}
        estate: {$ref: "#/components/schemas/EstateStatus"}
        drift: {$ref: "#/components/schemas/EstateDrift"}
        report: {$ref: "#/components/schemas/EstateReport"}
    EstateStatus:
      type: object
      description: The part of the estate that every role may see. The counts are those of the last check that succeeded.
      additionalProperties: false
      required: [state, declared, missing, changed, invalid, undeclared, differingNodes]
      properties:
        <<: *driftCounts
        state:
          type: string
          description: >-
            `pending` until the first check ends; `checked`; `undeclared` if no
            live node has a declaration; `unreadable` if it cannot be read or
            parsed; `unavailable` if the control plane did not answer.
          enum: [pending, checked, undeclared, unreadable, unavailable]
        checkedAt: {type: string, format: date-time, description: When a check last succeeded.}
        restricted: {type: boolean, description: "The caller may not read the estate, so gets no `detail`, `drift` or `report`."}
        detail: {type: string, description: Why the check failed.}

    Problem:
      type: object
      description: The body of an error (RFC 9457).
      additionalProperties: false
      required: [type, title, status, requestId, code]
      properties:
        type: {type: string, format: uri, description: A URN made from `code`.}
        title: {type: string, description: The name of the HTTP status.}
        status: {type: integer, minimum: 400, maximum: 599, description: The HTTP status.}
        detail: {type: string, description: "What went wrong, and what to change."}
        instance: {type: string, format: uri-reference, description: The path that was asked for.}
        requestId: {type: string, minLength: 1, description: The same as the `X-Request-Id` header.}
        code:
          type: string
          description: The kind of refusal, for programs to act on.
          enum:
            - INVALID_INPUT
            - UNAUTHENTICATED
            - FORBIDDEN
            - NOT_FOUND
            - METHOD_NOT_ALLOWED
            - CONFLICT
            - TOO_LARGE
            - INVALID_DECLARATION
            - TOO_MANY_STREAMS
            - INTERNAL
            - FLEET_UNAVAILABLE
            - NO_QUORUM
        errors: {type: array, description: "The faults of a malformed request, by field.", items: {$ref: "#/components/schemas/FieldError"}}
    FieldError:
      type: object
      additionalProperties: false
      required: [field, message]
      properties:
        field: {type: string, description: The body field or query parameter. Empty for the request as a whole.}
        message: {type: string, description: What is wrong with it.}
