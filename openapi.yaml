openapi: 3.1.0
info:
  title: salesledger
  summary: One ledger for every cart. Money is a string, and times are RFC 3339.
  version: 0.2.0
paths:
  /v1/webhooks/{client}/{connector}:
    put:
      tags:
      - Intake
      summary: Receive Postback By Put
      description: Answer 200 only once the delivery is on disk.
      operationId: receive_postback_by_put
      parameters:
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      - name: connector
        in: path
        required: true
        schema:
          type: string
          title: Connector
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Receipt'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
    get:
      tags:
      - Intake
      summary: Receive Postback By Get
      description: Answer 200 only once the delivery is on disk.
      operationId: receive_postback_by_get
      parameters:
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      - name: connector
        in: path
        required: true
        schema:
          type: string
          title: Connector
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Receipt'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
    post:
      tags:
      - Intake
      summary: Receive Webhook
      description: Answer 200 only once the delivery is on disk.
      operationId: receive_webhook
      parameters:
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      - name: connector
        in: path
        required: true
        schema:
          type: string
          title: Connector
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Receipt'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: string
              format: binary
  /v1/clients:
    get:
      tags:
      - Clients
      summary: List Clients
      operationId: list_clients
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_ClientReply_'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
      security:
      - HTTPBearer: []
  /v1/clients/{client}:
    get:
      tags:
      - Clients
      summary: Read Client
      operationId: read_client
      security:
      - HTTPBearer: []
      parameters:
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ClientReply'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
    put:
      tags:
      - Clients
      summary: Save Client
      description: Create or change a client, keeping whatever is omitted.
      operationId: save_client
      security:
      - HTTPBearer: []
      parameters:
      - name: client
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
          title: Client
      requestBody:
        content:
          application/json:
            schema:
              anyOf:
              - $ref: '#/components/schemas/ClientChanges'
              - type: 'null'
              title: Changes
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ClientReply'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
    delete:
      tags:
      - Deleting
      summary: Delete Client
      description: Delete a client, with its connectors and its keys.
      operationId: delete_client
      security:
      - HTTPBearer: []
      parameters:
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      - name: confirm
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: Its name. Without it, the refusal says what would go.
          title: Confirm
        description: Its name. Without it, the refusal says what would go.
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobReply'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/clients/{client}/notifications/test:
    post:
      tags:
      - Clients
      summary: Test Notifications
      description: Send a test message to each `notify` address, and say which took it.
      operationId: test_notifications
      security:
      - HTTPBearer: []
      parameters:
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_TestResult_'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/vendors:
    get:
      tags:
      - Connectors
      summary: List Vendors
      operationId: list_vendors
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_VendorReply_'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
      security:
      - HTTPBearer: []
  /v1/clients/{client}/connectors:
    get:
      tags:
      - Connectors
      summary: List Connectors
      operationId: list_connectors
      security:
      - HTTPBearer: []
      parameters:
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_ConnectorReply_'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/clients/{client}/connectors/{connector}:
    get:
      tags:
      - Connectors
      summary: Read Connector
      operationId: read_connector
      security:
      - HTTPBearer: []
      parameters:
      - name: connector
        in: path
        required: true
        schema:
          type: string
          title: Connector
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ConnectorReply'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
    put:
      tags:
      - Connectors
      summary: Save Connector
      description: Create or change a connector, keeping whatever is omitted. No reply ever holds a secret.
      operationId: save_connector
      security:
      - HTTPBearer: []
      parameters:
      - name: connector
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
          title: Connector
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ConnectorChanges'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ConnectorReply'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
    delete:
      tags:
      - Deleting
      summary: Delete Connector
      description: Delete a connector, with its secrets, its data and its audit log.
      operationId: delete_connector
      security:
      - HTTPBearer: []
      parameters:
      - name: connector
        in: path
        required: true
        schema:
          type: string
          title: Connector
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      - name: confirm
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: Its name. Without it, the refusal says what would go.
          title: Confirm
        description: Its name. Without it, the refusal says what would go.
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobReply'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/clients/{client}/connectors/{connector}/check:
    post:
      tags:
      - Connectors
      summary: Check Connector
      description: Try the credentials on yesterday's records, and store nothing.
      operationId: check_connector
      security:
      - HTTPBearer: []
      parameters:
      - name: connector
        in: path
        required: true
        schema:
          type: string
          title: Connector
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/CredentialCheck'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/apply:
    post:
      tags:
      - Clients
      summary: Apply Listing
      description: Make these clients and connectors match. An omitted setting returns to its default; an omitted
        secret stays.
      operationId: apply_listing
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Application'
        required: true
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Applied'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
      security:
      - HTTPBearer: []
  /v1/clients/{client}/connectors/{connector}/data:
    get:
      tags:
      - Connectors
      summary: Describe Data
      description: What clearing would remove.
      operationId: describe_data
      security:
      - HTTPBearer: []
      parameters:
      - name: connector
        in: path
        required: true
        schema:
          type: string
          title: Connector
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Holdings'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
    delete:
      tags:
      - Connectors
      summary: Clear Data
      description: Remove the connector's ledger rows, figures, failures, merge and pull state. It and its secrets
        stay.
      operationId: clear_data
      security:
      - HTTPBearer: []
      parameters:
      - name: connector
        in: path
        required: true
        schema:
          type: string
          title: Connector
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      - name: confirm
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: The connector's name. Nothing is cleared without it.
          title: Confirm
        description: The connector's name. Nothing is cleared without it.
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobReply'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/clients/{client}/keys:
    post:
      tags:
      - Keys
      summary: Create Key
      description: Make a key that can read this client and nothing else.
      operationId: create_key
      security:
      - HTTPBearer: []
      parameters:
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      requestBody:
        content:
          application/json:
            schema:
              anyOf:
              - $ref: '#/components/schemas/KeyLabel'
              - type: 'null'
              title: Wanted
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NewKey'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
    get:
      tags:
      - Keys
      summary: List Keys
      operationId: list_keys
      security:
      - HTTPBearer: []
      parameters:
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Key_'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/clients/{client}/keys/{id}:
    delete:
      tags:
      - Keys
      summary: Revoke Key
      operationId: revoke_key
      security:
      - HTTPBearer: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      responses:
        '204':
          description: Successful Response
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/keys:
    get:
      tags:
      - Keys
      summary: List All Keys
      description: Every issued key. The installation's own admin key is not among them.
      operationId: list_all_keys
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Key_'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
      security:
      - HTTPBearer: []
    post:
      tags:
      - Keys
      summary: Create Any Key
      description: Make a read key for one client or for all, or a further admin key.
      operationId: create_any_key
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/KeyRequest'
        required: true
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NewKey'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
      security:
      - HTTPBearer: []
  /v1/keys/{id}:
    delete:
      tags:
      - Keys
      summary: Revoke Any Key
      operationId: revoke_any_key
      security:
      - HTTPBearer: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      responses:
        '204':
          description: Successful Response
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/clients/{client}/imports:
    post:
      tags:
      - Imports
      summary: Import Into Client
      description: Send a file to the client's connector for such files, and create the client and the connector
        if need be.
      operationId: import_into_client
      security:
      - HTTPBearer: []
      parameters:
      - name: client
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
          title: Client
      - name: profile
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: 'A built-in profile''s name, or YAML. Default: by the headers.'
          title: Profile
        description: 'A built-in profile''s name, or YAML. Default: by the headers.'
      - name: map
        in: query
        required: false
        schema:
          type: array
          items:
            type: string
          description: field=Column, for a column that is not found by its header.
          default: []
          title: Map
        description: field=Column, for a column that is not found by its header.
      - name: rule
        in: query
        required: false
        schema:
          type: array
          items:
            type: string
          description: Column=value:result, for a status or type that is not known.
          default: []
          title: Rule
        description: Column=value:result, for a status or type that is not known.
      - name: name
        in: query
        required: false
        schema:
          type: string
          maxLength: 255
          description: The file's name, where its vendor gives that a meaning.
          default: ''
          title: Name
        description: The file's name, where its vendor gives that a meaning.
      - name: absent
        in: query
        required: false
        schema:
          anyOf:
          - $ref: '#/components/schemas/Absent'
          - type: 'null'
          description: What to do with stored lines that the file lacks.
          title: Absent
        description: What to do with stored lines that the file lacks.
      - name: legacy
        in: query
        required: false
        schema:
          type: boolean
          description: The lines are order totals from an earlier system.
          default: false
          title: Legacy
        description: The lines are order totals from an earlier system.
      - name: currency
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: 'Of lines that state none. Default: the client''s.'
          title: Currency
        description: 'Of lines that state none. Default: the client''s.'
      - name: timezone
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: 'Of times without an offset. Default: the connector''s.'
          title: Timezone
        description: 'Of times without an offset. Default: the connector''s.'
      - name: date_order
        in: query
        required: false
        schema:
          anyOf:
          - $ref: '#/components/schemas/DateOrder'
          - type: 'null'
          description: Of dates such as 02/03/2026, if the file cannot tell.
          title: Date Order
        description: Of dates such as 02/03/2026, if the file cannot tell.
      - name: decimal_mark
        in: query
        required: false
        schema:
          anyOf:
          - $ref: '#/components/schemas/DecimalMark'
          - type: 'null'
          description: Of numbers such as 1,234, if the file cannot tell.
          title: Decimal Mark
        description: Of numbers such as 1,234, if the file cannot tell.
      - name: vendor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: 'Of a connector that does not exist yet. Default: by the columns.'
          title: Vendor
        description: 'Of a connector that does not exist yet. Default: by the columns.'
      - name: connector
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
          - type: 'null'
          description: 'Default: the client''s connector for such files.'
          title: Connector
        description: 'Default: the client''s connector for such files.'
      - name: role
        in: query
        required: false
        schema:
          anyOf:
          - $ref: '#/components/schemas/Role'
          - type: 'null'
          description: Of a new connector, if the client has another.
          title: Role
        description: Of a new connector, if the client has another.
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobReply'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
      requestBody:
        required: true
        content:
          application/octet-stream:
            schema:
              type: string
              format: binary
    get:
      tags:
      - Imports
      summary: List Imports
      description: Past imports, newest first.
      operationId: list_imports
      security:
      - HTTPBearer: []
      parameters:
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 8192
          - type: 'null'
          description: The `next_cursor` of the page before.
          title: Cursor
        description: The `next_cursor` of the page before.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 10000
          minimum: 1
          default: 100
          title: Limit
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_ImportReply_'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/clients/{client}/imports/preview:
    post:
      tags:
      - Imports
      summary: Preview For Client
      description: Say where a file would go and what it would change, and store nothing. The client need not exist.
      operationId: preview_for_client
      security:
      - HTTPBearer: []
      parameters:
      - name: client
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
          title: Client
      - name: profile
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: 'A built-in profile''s name, or YAML. Default: by the headers.'
          title: Profile
        description: 'A built-in profile''s name, or YAML. Default: by the headers.'
      - name: map
        in: query
        required: false
        schema:
          type: array
          items:
            type: string
          description: field=Column, for a column that is not found by its header.
          default: []
          title: Map
        description: field=Column, for a column that is not found by its header.
      - name: rule
        in: query
        required: false
        schema:
          type: array
          items:
            type: string
          description: Column=value:result, for a status or type that is not known.
          default: []
          title: Rule
        description: Column=value:result, for a status or type that is not known.
      - name: name
        in: query
        required: false
        schema:
          type: string
          maxLength: 255
          description: The file's name, where its vendor gives that a meaning.
          default: ''
          title: Name
        description: The file's name, where its vendor gives that a meaning.
      - name: absent
        in: query
        required: false
        schema:
          anyOf:
          - $ref: '#/components/schemas/Absent'
          - type: 'null'
          description: What to do with stored lines that the file lacks.
          title: Absent
        description: What to do with stored lines that the file lacks.
      - name: legacy
        in: query
        required: false
        schema:
          type: boolean
          description: The lines are order totals from an earlier system.
          default: false
          title: Legacy
        description: The lines are order totals from an earlier system.
      - name: currency
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: 'Of lines that state none. Default: the client''s.'
          title: Currency
        description: 'Of lines that state none. Default: the client''s.'
      - name: timezone
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: 'Of times without an offset. Default: the connector''s.'
          title: Timezone
        description: 'Of times without an offset. Default: the connector''s.'
      - name: date_order
        in: query
        required: false
        schema:
          anyOf:
          - $ref: '#/components/schemas/DateOrder'
          - type: 'null'
          description: Of dates such as 02/03/2026, if the file cannot tell.
          title: Date Order
        description: Of dates such as 02/03/2026, if the file cannot tell.
      - name: decimal_mark
        in: query
        required: false
        schema:
          anyOf:
          - $ref: '#/components/schemas/DecimalMark'
          - type: 'null'
          description: Of numbers such as 1,234, if the file cannot tell.
          title: Decimal Mark
        description: Of numbers such as 1,234, if the file cannot tell.
      - name: vendor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: 'Of a connector that does not exist yet. Default: by the columns.'
          title: Vendor
        description: 'Of a connector that does not exist yet. Default: by the columns.'
      - name: connector
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
          - type: 'null'
          description: 'Default: the client''s connector for such files.'
          title: Connector
        description: 'Default: the client''s connector for such files.'
      - name: role
        in: query
        required: false
        schema:
          anyOf:
          - $ref: '#/components/schemas/Role'
          - type: 'null'
          description: Of a new connector, if the client has another.
          title: Role
        description: Of a new connector, if the client has another.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PreviewReply'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
      requestBody:
        required: true
        content:
          application/octet-stream:
            schema:
              type: string
              format: binary
  /v1/clients/{client}/connectors/{connector}/imports:
    post:
      tags:
      - Imports
      summary: Start Import
      description: 'Take generic records or the vendor''s own export: CSV, TSV, XLSX, JSON, JSON Lines or Parquet,
        packed or not.'
      operationId: start_import
      security:
      - HTTPBearer: []
      parameters:
      - name: connector
        in: path
        required: true
        schema:
          type: string
          title: Connector
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      - name: profile
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: 'A built-in profile''s name, or YAML. Default: by the headers.'
          title: Profile
        description: 'A built-in profile''s name, or YAML. Default: by the headers.'
      - name: map
        in: query
        required: false
        schema:
          type: array
          items:
            type: string
          description: field=Column, for a column that is not found by its header.
          default: []
          title: Map
        description: field=Column, for a column that is not found by its header.
      - name: rule
        in: query
        required: false
        schema:
          type: array
          items:
            type: string
          description: Column=value:result, for a status or type that is not known.
          default: []
          title: Rule
        description: Column=value:result, for a status or type that is not known.
      - name: name
        in: query
        required: false
        schema:
          type: string
          maxLength: 255
          description: The file's name, where its vendor gives that a meaning.
          default: ''
          title: Name
        description: The file's name, where its vendor gives that a meaning.
      - name: absent
        in: query
        required: false
        schema:
          anyOf:
          - $ref: '#/components/schemas/Absent'
          - type: 'null'
          description: What to do with stored lines that the file lacks.
          title: Absent
        description: What to do with stored lines that the file lacks.
      - name: legacy
        in: query
        required: false
        schema:
          type: boolean
          description: The lines are order totals from an earlier system.
          default: false
          title: Legacy
        description: The lines are order totals from an earlier system.
      - name: currency
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: 'Of lines that state none. Default: the client''s.'
          title: Currency
        description: 'Of lines that state none. Default: the client''s.'
      - name: timezone
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: 'Of times without an offset. Default: the connector''s.'
          title: Timezone
        description: 'Of times without an offset. Default: the connector''s.'
      - name: date_order
        in: query
        required: false
        schema:
          anyOf:
          - $ref: '#/components/schemas/DateOrder'
          - type: 'null'
          description: Of dates such as 02/03/2026, if the file cannot tell.
          title: Date Order
        description: Of dates such as 02/03/2026, if the file cannot tell.
      - name: decimal_mark
        in: query
        required: false
        schema:
          anyOf:
          - $ref: '#/components/schemas/DecimalMark'
          - type: 'null'
          description: Of numbers such as 1,234, if the file cannot tell.
          title: Decimal Mark
        description: Of numbers such as 1,234, if the file cannot tell.
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobReply'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
      requestBody:
        required: true
        content:
          application/octet-stream:
            schema:
              type: string
              format: binary
  /v1/clients/{client}/connectors/{connector}/imports/preview:
    post:
      tags:
      - Imports
      summary: Preview Import
      description: Read a file as an import would, and store nothing. The client and the connector need not exist.
      operationId: preview_import
      security:
      - HTTPBearer: []
      parameters:
      - name: client
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
          title: Client
      - name: connector
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
          title: Connector
      - name: profile
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: 'A built-in profile''s name, or YAML. Default: by the headers.'
          title: Profile
        description: 'A built-in profile''s name, or YAML. Default: by the headers.'
      - name: map
        in: query
        required: false
        schema:
          type: array
          items:
            type: string
          description: field=Column, for a column that is not found by its header.
          default: []
          title: Map
        description: field=Column, for a column that is not found by its header.
      - name: rule
        in: query
        required: false
        schema:
          type: array
          items:
            type: string
          description: Column=value:result, for a status or type that is not known.
          default: []
          title: Rule
        description: Column=value:result, for a status or type that is not known.
      - name: name
        in: query
        required: false
        schema:
          type: string
          maxLength: 255
          description: The file's name, where its vendor gives that a meaning.
          default: ''
          title: Name
        description: The file's name, where its vendor gives that a meaning.
      - name: absent
        in: query
        required: false
        schema:
          anyOf:
          - $ref: '#/components/schemas/Absent'
          - type: 'null'
          description: What to do with stored lines that the file lacks.
          title: Absent
        description: What to do with stored lines that the file lacks.
      - name: legacy
        in: query
        required: false
        schema:
          type: boolean
          description: The lines are order totals from an earlier system.
          default: false
          title: Legacy
        description: The lines are order totals from an earlier system.
      - name: currency
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: 'Of lines that state none. Default: the client''s.'
          title: Currency
        description: 'Of lines that state none. Default: the client''s.'
      - name: timezone
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: 'Of times without an offset. Default: the connector''s.'
          title: Timezone
        description: 'Of times without an offset. Default: the connector''s.'
      - name: date_order
        in: query
        required: false
        schema:
          anyOf:
          - $ref: '#/components/schemas/DateOrder'
          - type: 'null'
          description: Of dates such as 02/03/2026, if the file cannot tell.
          title: Date Order
        description: Of dates such as 02/03/2026, if the file cannot tell.
      - name: decimal_mark
        in: query
        required: false
        schema:
          anyOf:
          - $ref: '#/components/schemas/DecimalMark'
          - type: 'null'
          description: Of numbers such as 1,234, if the file cannot tell.
          title: Decimal Mark
        description: Of numbers such as 1,234, if the file cannot tell.
      - name: vendor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: 'Of a connector that does not exist yet. Default: by the columns.'
          title: Vendor
        description: 'Of a connector that does not exist yet. Default: by the columns.'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PreviewReply'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
      requestBody:
        required: true
        content:
          application/octet-stream:
            schema:
              type: string
              format: binary
  /v1/clients/{client}/imports/{id}:
    delete:
      tags:
      - Imports
      summary: Undo Import
      description: Return each record that the import wrote to its earlier state, unless something newer has replaced
        it.
      operationId: undo_import
      security:
      - HTTPBearer: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobReply'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/clients/{client}/connectors/{connector}/replays:
    post:
      tags:
      - Jobs
      summary: Start Replay
      description: Classify stored rows afresh, and write those that change.
      operationId: start_replay
      security:
      - HTTPBearer: []
      parameters:
      - name: connector
        in: path
        required: true
        schema:
          type: string
          title: Connector
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      requestBody:
        content:
          application/json:
            schema:
              anyOf:
              - $ref: '#/components/schemas/ReplayRequest'
              - type: 'null'
              title: Wanted
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobReply'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/clients/{client}/jobs:
    get:
      tags:
      - Jobs
      summary: List Jobs
      description: The client's jobs that have not expired, newest first.
      operationId: list_jobs
      security:
      - HTTPBearer: []
      parameters:
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 8192
          - type: 'null'
          description: The `next_cursor` of the page before.
          title: Cursor
        description: The `next_cursor` of the page before.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 10000
          minimum: 1
          default: 100
          title: Limit
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_JobReply_'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/jobs/{id}:
    get:
      tags:
      - Jobs
      summary: Read Job
      operationId: read_job
      security:
      - HTTPBearer: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobReply'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/clients/{client}/connectors/{connector}/pulls:
    post:
      tags:
      - Pulls
      summary: Start Pull
      description: With days, a backfill that replaces them. Without, the latest changes; the first time, the history.
      operationId: start_pull
      security:
      - HTTPBearer: []
      parameters:
      - name: connector
        in: path
        required: true
        schema:
          type: string
          title: Connector
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      requestBody:
        content:
          application/json:
            schema:
              anyOf:
              - $ref: '#/components/schemas/PullRequest'
              - type: 'null'
              title: Wanted
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobReply'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/clients/{client}/connectors/{connector}/pulls/held:
    get:
      tags:
      - Pulls
      summary: List Held Rows
      description: List the rows that confirming the held removal would remove, oldest first.
      operationId: list_held_rows
      security:
      - HTTPBearer: []
      parameters:
      - name: connector
        in: path
        required: true
        schema:
          type: string
          title: Connector
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 8192
          - type: 'null'
          description: The `next_cursor` of the page before.
          title: Cursor
        description: The `next_cursor` of the page before.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 10000
          minimum: 1
          default: 100
          title: Limit
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/HoldReply'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/clients/{client}/connectors/{connector}/pulls/confirm:
    post:
      tags:
      - Pulls
      summary: Confirm Removal
      description: Read the held days again, and remove the held rows that are still missing.
      operationId: confirm_removal
      security:
      - HTTPBearer: []
      parameters:
      - name: connector
        in: path
        required: true
        schema:
          type: string
          title: Connector
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      requestBody:
        content:
          application/json:
            schema:
              anyOf:
              - $ref: '#/components/schemas/ConfirmRequest'
              - type: 'null'
              title: Wanted
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobReply'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/clients/{client}/connectors/{connector}/subscriptions:
    post:
      tags:
      - Pulls
      summary: Subscribe
      description: Register this connector's webhooks with the vendor. Doing it twice is harmless.
      operationId: subscribe
      security:
      - HTTPBearer: []
      parameters:
      - name: connector
        in: path
        required: true
        schema:
          type: string
          title: Connector
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      requestBody:
        content:
          application/json:
            schema:
              anyOf:
              - $ref: '#/components/schemas/SubscriptionRequest'
              - type: 'null'
              title: Wanted
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Subscriptions'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/clients/{client}/connectors/{connector}/failures:
    get:
      tags:
      - Failures
      summary: List Failures
      description: Newest delivery first.
      operationId: list_failures
      security:
      - HTTPBearer: []
      parameters:
      - name: connector
        in: path
        required: true
        schema:
          type: string
          title: Connector
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 8192
          - type: 'null'
          description: The `next_cursor` of the page before.
          title: Cursor
        description: The `next_cursor` of the page before.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 10000
          minimum: 1
          default: 100
          title: Limit
      - name: delivery_id
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 64
          - type: 'null'
          description: One webhook, or the id of an import's job.
          title: Delivery Id
        description: One webhook, or the id of an import's job.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_FailureReply_'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
    delete:
      tags:
      - Failures
      summary: Dismiss Failures
      description: Give up on the present failures. Their bodies then expire like any other.
      operationId: dismiss_failures
      security:
      - HTTPBearer: []
      parameters:
      - name: connector
        in: path
        required: true
        schema:
          type: string
          title: Connector
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      responses:
        '204':
          description: Successful Response
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/clients/{client}/connectors/{connector}/failures/retry:
    post:
      tags:
      - Failures
      summary: Retry Failures
      description: Read each delivery and file with a failure again.
      operationId: retry_failures
      security:
      - HTTPBearer: []
      parameters:
      - name: connector
        in: path
        required: true
        schema:
          type: string
          title: Connector
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobReply'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/clients/{client}/erasures:
    post:
      tags:
      - Deleting
      summary: Erase Buyer
      description: Remove all that ties a buyer's sales to a person. The money and the classes stay.
      operationId: erase_buyer
      security:
      - HTTPBearer: []
      parameters:
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Erasure'
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobReply'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/clients/{client}/requests/{id}:
    delete:
      tags:
      - Deleting
      summary: Close Request
      description: Mark one of the `requests` of Sync Health as done.
      operationId: close_request
      security:
      - HTTPBearer: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      responses:
        '204':
          description: Successful Response
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/clients/{client}/reports/lifecycle:
    get:
      tags:
      - Reports
      summary: Lifecycle Report
      description: Revenue by class, in one currency.
      operationId: lifecycle_report
      security:
      - HTTPBearer: []
      parameters:
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      - name: format
        in: query
        required: false
        schema:
          enum:
          - json
          - csv
          type: string
          description: csv has all of the report's rows, without totals.
          default: json
          title: Format
        description: csv has all of the report's rows, without totals.
      - name: from
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          description: The first day, in the client's zone.
          title: From
        description: The first day, in the client's zone.
      - name: to
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          description: The last day, included.
          title: To
        description: The last day, included.
      - name: refund_basis
        in: query
        required: false
        schema:
          enum:
          - event
          - sale
          type: string
          description: '`sale` moves a linked reversal to its sale''s day.'
          default: event
          title: Refund Basis
        description: '`sale` moves a linked reversal to its sale''s day.'
      - name: currency
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Currency
      - name: connector
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: 'One connector of any role. Default: all `revenue` ones.'
          title: Connector
        description: 'One connector of any role. Default: all `revenue` ones.'
      - name: group_by
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - day
            - week
            - month
            - connector
            - product
            - upsell_sequence
            - hour
            - card_brand
            - funnel
            - affiliate
            type: string
          - type: 'null'
          title: Group By
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Lifecycle'
            text/csv:
              schema:
                type: string
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/reports/lifecycle:
    get:
      tags:
      - Reports
      summary: Lifecycle Of Every Client
      description: One report for each client, in its own zone and currency.
      operationId: lifecycle_of_every_client
      security:
      - HTTPBearer: []
      parameters:
      - name: format
        in: query
        required: false
        schema:
          enum:
          - json
          - csv
          type: string
          description: csv has all of the report's rows, without totals.
          default: json
          title: Format
        description: csv has all of the report's rows, without totals.
      - name: from
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          description: The first day, in the client's zone.
          title: From
        description: The first day, in the client's zone.
      - name: to
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          description: The last day, included.
          title: To
        description: The last day, included.
      - name: refund_basis
        in: query
        required: false
        schema:
          enum:
          - event
          - sale
          type: string
          description: '`sale` moves a linked reversal to its sale''s day.'
          default: event
          title: Refund Basis
        description: '`sale` moves a linked reversal to its sale''s day.'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Lifecycle_'
            text/csv:
              schema:
                type: string
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/clients/{client}/reports/coverage:
    get:
      tags:
      - Reports
      summary: Coverage Report
      description: What could not be classified, and what the totals leave out.
      operationId: coverage_report
      security:
      - HTTPBearer: []
      parameters:
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      - name: format
        in: query
        required: false
        schema:
          enum:
          - json
          - csv
          type: string
          description: csv has all of the report's rows, without totals.
          default: json
          title: Format
        description: csv has all of the report's rows, without totals.
      - name: from
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          description: The first day, in the client's zone.
          title: From
        description: The first day, in the client's zone.
      - name: to
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          description: The last day, included.
          title: To
        description: The last day, included.
      - name: currency
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Currency
      - name: connector
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: 'One connector of any role. Default: all `revenue` ones.'
          title: Connector
        description: 'One connector of any role. Default: all `revenue` ones.'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Coverage'
            text/csv:
              schema:
                type: string
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/clients/{client}/reports/overlap:
    get:
      tags:
      - Reports
      summary: List Overlap
      description: List the orders behind coverage's `overlap`, each with the order that it seems to repeat.
      operationId: list_overlap
      security:
      - HTTPBearer: []
      parameters:
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 8192
          - type: 'null'
          description: The `next_cursor` of the page before.
          title: Cursor
        description: The `next_cursor` of the page before.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 10000
          minimum: 1
          default: 100
          title: Limit
      - name: format
        in: query
        required: false
        schema:
          enum:
          - json
          - csv
          type: string
          description: csv has all of the report's rows, without totals.
          default: json
          title: Format
        description: csv has all of the report's rows, without totals.
      - name: from
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          description: The first day, in the client's zone.
          title: From
        description: The first day, in the client's zone.
      - name: to
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          description: The last day, included.
          title: To
        description: The last day, included.
      - name: currency
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Currency
      - name: connector
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: 'One connector of any role. Default: all `revenue` ones.'
          title: Connector
        description: 'One connector of any role. Default: all `revenue` ones.'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Overlap_'
            text/csv:
              schema:
                type: string
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/clients/{client}/reports/reconciliation:
    get:
      tags:
      - Reports
      summary: Reconciliation Report
      description: From the totals that came with each order to the ledger's, a day at a time.
      operationId: reconciliation_report
      security:
      - HTTPBearer: []
      parameters:
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      - name: format
        in: query
        required: false
        schema:
          enum:
          - json
          - csv
          type: string
          description: csv has all of the report's rows, without totals.
          default: json
          title: Format
        description: csv has all of the report's rows, without totals.
      - name: from
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          description: The first day, in the client's zone.
          title: From
        description: The first day, in the client's zone.
      - name: to
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          description: The last day, included.
          title: To
        description: The last day, included.
      - name: currency
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Currency
      - name: connector
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: 'One connector of any role. Default: all `revenue` ones.'
          title: Connector
        description: 'One connector of any role. Default: all `revenue` ones.'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Reconciliation'
            text/csv:
              schema:
                type: string
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/clients/{client}/reports/funnels:
    get:
      tags:
      - Reports
      summary: Funnels Report
      description: What the checkouts that opened on these days have earned, with their upsells and after their
        reversals.
      operationId: funnels_report
      security:
      - HTTPBearer: []
      parameters:
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 8192
          - type: 'null'
          description: The `next_cursor` of the page before.
          title: Cursor
        description: The `next_cursor` of the page before.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 10000
          minimum: 1
          default: 1000
          title: Limit
      - name: format
        in: query
        required: false
        schema:
          enum:
          - json
          - csv
          type: string
          description: csv has all of the report's rows, without totals.
          default: json
          title: Format
        description: csv has all of the report's rows, without totals.
      - name: from
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          description: The first day, in the client's zone.
          title: From
        description: The first day, in the client's zone.
      - name: to
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          description: The last day, included.
          title: To
        description: The last day, included.
      - name: currency
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Currency
      - name: connector
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: 'One connector of any role. Default: all `revenue` ones.'
          title: Connector
        description: 'One connector of any role. Default: all `revenue` ones.'
      - name: group_by
        in: query
        required: false
        schema:
          type: array
          items:
            enum:
            - product
            - funnel
            - affiliate
            - coupon
            - country
            - utm_source
            - utm_medium
            - utm_campaign
            - utm_content
            - utm_term
            - customer
            - hour
            - day
            - week
            - month
            type: string
          maxItems: 2
          description: Repeat it to group by two.
          default: []
          title: Group By
        description: Repeat it to group by two.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Funnels'
            text/csv:
              schema:
                type: string
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/clients/{client}/reports/upsell-paths:
    get:
      tags:
      - Reports
      summary: Upsell Paths Report
      description: Which offer follows which front-end product, at each step.
      operationId: upsell_paths_report
      security:
      - HTTPBearer: []
      parameters:
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 8192
          - type: 'null'
          description: The `next_cursor` of the page before.
          title: Cursor
        description: The `next_cursor` of the page before.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 10000
          minimum: 1
          default: 1000
          title: Limit
      - name: format
        in: query
        required: false
        schema:
          enum:
          - json
          - csv
          type: string
          description: csv has all of the report's rows, without totals.
          default: json
          title: Format
        description: csv has all of the report's rows, without totals.
      - name: from
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          description: The first day, in the client's zone.
          title: From
        description: The first day, in the client's zone.
      - name: to
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          description: The last day, included.
          title: To
        description: The last day, included.
      - name: currency
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Currency
      - name: connector
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: 'One connector of any role. Default: all `revenue` ones.'
          title: Connector
        description: 'One connector of any role. Default: all `revenue` ones.'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/UpsellPaths'
            text/csv:
              schema:
                type: string
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/clients/{client}/reports/cohorts:
    get:
      tags:
      - Reports
      summary: Cohorts Report
      description: What the customers who were acquired on these days are worth as they age, and how long they keep
        paying.
      operationId: cohorts_report
      security:
      - HTTPBearer: []
      parameters:
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 8192
          - type: 'null'
          description: The `next_cursor` of the page before.
          title: Cursor
        description: The `next_cursor` of the page before.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 10000
          minimum: 1
          default: 1000
          title: Limit
      - name: format
        in: query
        required: false
        schema:
          enum:
          - json
          - csv
          type: string
          description: csv has all of the report's rows, without totals.
          default: json
          title: Format
        description: csv has all of the report's rows, without totals.
      - name: from
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          description: The first day, in the client's zone.
          title: From
        description: The first day, in the client's zone.
      - name: to
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          description: The last day, included.
          title: To
        description: The last day, included.
      - name: currency
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Currency
      - name: connector
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: 'One connector of any role. Default: all `revenue` ones.'
          title: Connector
        description: 'One connector of any role. Default: all `revenue` ones.'
      - name: group_by
        in: query
        required: false
        schema:
          enum:
          - month
          - week
          - product
          - funnel
          - affiliate
          - utm_source
          - campaign
          type: string
          default: month
          title: Group By
      - name: cycle_days
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          description: After how many days the next rebill is due.
          default: 35
          title: Cycle Days
        description: After how many days the next rebill is due.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Cohorts'
            text/csv:
              schema:
                type: string
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/clients/{client}/reports/risk:
    get:
      tags:
      - Reports
      summary: Risk Report
      description: The dispute rate by month and card brand, against the client's `dispute_threshold`.
      operationId: risk_report
      security:
      - HTTPBearer: []
      parameters:
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      - name: format
        in: query
        required: false
        schema:
          enum:
          - json
          - csv
          type: string
          description: csv has all of the report's rows, without totals.
          default: json
          title: Format
        description: csv has all of the report's rows, without totals.
      - name: from
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          description: The first day, in the client's zone.
          title: From
        description: The first day, in the client's zone.
      - name: to
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          description: The last day, included.
          title: To
        description: The last day, included.
      - name: currency
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Currency
      - name: connector
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: 'One connector of any role. Default: all `revenue` ones.'
          title: Connector
        description: 'One connector of any role. Default: all `revenue` ones.'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Risk'
            text/csv:
              schema:
                type: string
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/clients/{client}/reports/attribution:
    get:
      tags:
      - Reports
      summary: Attribution Report
      description: Purchases and revenue as the client's one attribution stream credits them.
      operationId: attribution_report
      security:
      - HTTPBearer: []
      parameters:
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      - name: format
        in: query
        required: false
        schema:
          enum:
          - json
          - csv
          type: string
          description: csv has all of the report's rows, without totals.
          default: json
          title: Format
        description: csv has all of the report's rows, without totals.
      - name: from
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          description: The first day, in the client's zone.
          title: From
        description: The first day, in the client's zone.
      - name: to
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          description: The last day, included.
          title: To
        description: The last day, included.
      - name: currency
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Currency
      - name: grain
        in: query
        required: false
        schema:
          enum:
          - client
          - platform
          - account
          - campaign
          - adset
          - ad
          - creative
          type: string
          default: campaign
          title: Grain
      - name: platform
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 1024
          - type: 'null'
          description: An exact id or name.
          title: Platform
        description: An exact id or name.
      - name: account
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 1024
          - type: 'null'
          description: An exact id or name.
          title: Account
        description: An exact id or name.
      - name: funnel
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 1024
          - type: 'null'
          description: An exact id or name.
          title: Funnel
        description: An exact id or name.
      - name: campaign
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 1024
          - type: 'null'
          description: An exact id or name.
          title: Campaign
        description: An exact id or name.
      - name: product
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 1024
          - type: 'null'
          description: An exact id or name.
          title: Product
        description: An exact id or name.
      - name: adset
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 1024
          - type: 'null'
          description: An exact id or name.
          title: Adset
        description: An exact id or name.
      - name: ad
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 1024
          - type: 'null'
          description: An exact id or name.
          title: Ad
        description: An exact id or name.
      - name: creative
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 1024
          - type: 'null'
          description: An exact id or name.
          title: Creative
        description: An exact id or name.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Attribution'
            text/csv:
              schema:
                type: string
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/clients/{client}/reports/paid-acquisition:
    get:
      tags:
      - Reports
      summary: Paid Acquisition Report
      description: 'Spend, and revenue three ways: as the ad platforms claim it, as the CRM credits it, and as the
        ledger took it.'
      operationId: paid_acquisition_report
      security:
      - HTTPBearer: []
      parameters:
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      - name: format
        in: query
        required: false
        schema:
          enum:
          - json
          - csv
          type: string
          description: csv has all of the report's rows, without totals.
          default: json
          title: Format
        description: csv has all of the report's rows, without totals.
      - name: from
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          description: The first day, in the client's zone.
          title: From
        description: The first day, in the client's zone.
      - name: to
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          description: The last day, included.
          title: To
        description: The last day, included.
      - name: currency
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Currency
      - name: grain
        in: query
        required: false
        schema:
          enum:
          - client
          - platform
          - account
          - campaign
          - adset
          - ad
          - creative
          type: string
          default: client
          title: Grain
      - name: platform
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 1024
          - type: 'null'
          description: An exact id or name.
          title: Platform
        description: An exact id or name.
      - name: account
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 1024
          - type: 'null'
          description: An exact id or name.
          title: Account
        description: An exact id or name.
      - name: funnel
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 1024
          - type: 'null'
          description: An exact id or name.
          title: Funnel
        description: An exact id or name.
      - name: campaign
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 1024
          - type: 'null'
          description: An exact id or name.
          title: Campaign
        description: An exact id or name.
      - name: product
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 1024
          - type: 'null'
          description: An exact id or name.
          title: Product
        description: An exact id or name.
      - name: adset
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 1024
          - type: 'null'
          description: An exact id or name.
          title: Adset
        description: An exact id or name.
      - name: ad
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 1024
          - type: 'null'
          description: An exact id or name.
          title: Ad
        description: An exact id or name.
      - name: creative
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 1024
          - type: 'null'
          description: An exact id or name.
          title: Creative
        description: An exact id or name.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Acquisition'
            text/csv:
              schema:
                type: string
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/clients/{client}/ad-sales:
    get:
      tags:
      - Reports
      summary: List Sales Of Ad
      description: The HYROS sales whose last or first click was on an ad. They need not add up to its credit.
      operationId: list_sales_of_ad
      security:
      - HTTPBearer: []
      parameters:
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 8192
          - type: 'null'
          description: The `next_cursor` of the page before.
          title: Cursor
        description: The `next_cursor` of the page before.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 10000
          minimum: 1
          default: 100
          title: Limit
      - name: from
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          description: The first day, in the client's zone.
          title: From
        description: The first day, in the client's zone.
      - name: to
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          description: The last day, included.
          title: To
        description: The last day, included.
      - name: ad
        in: query
        required: true
        schema:
          type: string
          minLength: 1
          maxLength: 255
          description: The ad's id.
          title: Ad
        description: The ad's id.
      - name: touch
        in: query
        required: false
        schema:
          enum:
          - last
          - first
          type: string
          description: Which of the buyer's clicks was on this ad.
          default: last
          title: Touch
        description: Which of the buyer's clicks was on this ad.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Transaction_'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/clients/{client}/reports/offers:
    get:
      tags:
      - Reports
      summary: Offers Report
      description: Zipify's offer views and offer conversion rate, beside the ledger's take rate for the same days.
      operationId: offers_report
      security:
      - HTTPBearer: []
      parameters:
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      - name: format
        in: query
        required: false
        schema:
          enum:
          - json
          - csv
          type: string
          description: csv has all of the report's rows, without totals.
          default: json
          title: Format
        description: csv has all of the report's rows, without totals.
      - name: from
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          description: The first day, in the client's zone.
          title: From
        description: The first day, in the client's zone.
      - name: to
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          description: The last day, included.
          title: To
        description: The last day, included.
      - name: group_by
        in: query
        required: false
        schema:
          enum:
          - funnel
          - offer
          - device
          type: string
          default: offer
          title: Group By
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Offers'
            text/csv:
              schema:
                type: string
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/clients/{client}/transactions:
    get:
      tags:
      - Reports
      summary: List Transactions
      description: Rows by connector, order and transaction unless they are sorted, excluded ones included.
      operationId: list_transactions
      security:
      - HTTPBearer: []
      parameters:
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 8192
          - type: 'null'
          description: The `next_cursor` of the page before.
          title: Cursor
        description: The `next_cursor` of the page before.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 10000
          minimum: 1
          default: 100
          title: Limit
      - name: from
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          description: The first day, in the client's zone.
          title: From
        description: The first day, in the client's zone.
      - name: to
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          description: The last day, included.
          title: To
        description: The last day, included.
      - name: currency
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Currency
      - name: connector
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: 'One connector of any role. Default: all `revenue` ones.'
          title: Connector
        description: 'One connector of any role. Default: all `revenue` ones.'
      - name: order_id
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          description: 'An order''s id, or its name such as #1042.'
          title: Order Id
        description: 'An order''s id, or its name such as #1042.'
      - name: transaction_class
        in: query
        required: false
        schema:
          type: array
          items:
            $ref: '#/components/schemas/Class'
          description: Repeat it for any of several.
          default: []
          title: Transaction Class
        description: Repeat it for any of several.
      - name: with_reversals
        in: query
        required: false
        schema:
          type: boolean
          description: '`transaction_class` also takes the reversals of those classes.'
          default: false
          title: With Reversals
        description: '`transaction_class` also takes the reversals of those classes.'
      - name: classification_method
        in: query
        required: false
        schema:
          type: array
          items:
            $ref: '#/components/schemas/Method'
          description: Repeat it for any of several.
          default: []
          title: Classification Method
        description: Repeat it for any of several.
      - name: sale_class
        in: query
        required: false
        schema:
          type: array
          items:
            $ref: '#/components/schemas/Class'
          description: Of the line that a reversal names. `unknown` if it names none.
          default: []
          title: Sale Class
        description: Of the line that a reversal names. `unknown` if it names none.
      - name: reportable
        in: query
        required: false
        schema:
          anyOf:
          - type: boolean
          - type: 'null'
          description: True for the rows that measures count, false for the excluded.
          title: Reportable
        description: True for the rows that measures count, false for the excluded.
      - name: reason
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: A gap or an excluded status, as coverage has it for these filters.
          title: Reason
        description: A gap or an excluded status, as coverage has it for these filters.
      - name: product
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 4096
          - type: 'null'
          description: A key of `group_by=product`. Empty for none.
          title: Product
        description: A key of `group_by=product`. Empty for none.
      - name: upsell_sequence
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 0
            exclusiveMaximum: 4294967296
          - type: 'null'
          description: An upsell's step. 0 for rows with none.
          title: Upsell Sequence
        description: An upsell's step. 0 for rows with none.
      - name: refund_basis
        in: query
        required: false
        schema:
          enum:
          - event
          - sale
          type: string
          description: '`sale` puts a linked reversal on its sale''s day.'
          default: event
          title: Refund Basis
        description: '`sale` puts a linked reversal on its sale''s day.'
      - name: upsold
        in: query
        required: false
        schema:
          type: boolean
          description: Only the sales that opened a checkout with an upsell.
          default: false
          title: Upsold
        description: Only the sales that opened a checkout with an upsell.
      - name: disputed
        in: query
        required: false
        schema:
          type: boolean
          description: Only chargebacks, won ones included.
          default: false
          title: Disputed
        description: Only chargebacks, won ones included.
      - name: customer
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            pattern: ^[0-9a-f]{64}$
          - type: 'null'
          description: A `customer_identity_sha` or `email_sha`.
          title: Customer
        description: A `customer_identity_sha` or `email_sha`.
      - name: checkout
        in: query
        required: false
        schema:
          type: array
          items:
            type: string
            maxLength: 4200
          maxItems: 2
          description: 'The rows of the checkouts that opened on these days: `all`, or a funnels row''s `GROUP:KEY`.'
          default: []
          title: Checkout
        description: 'The rows of the checkouts that opened on these days: `all`, or a funnels row''s `GROUP:KEY`.'
      - name: cohort
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 4200
          - type: 'null'
          description: 'The rows of customers acquired on these days: `all`, or `GROUP:KEY`.'
          title: Cohort
        description: 'The rows of customers acquired on these days: `all`, or `GROUP:KEY`.'
      - name: age
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            maximum: 10000
            minimum: 0
          - type: 'null'
          description: With `cohort`, the rows in its value at this age.
          title: Age
        description: With `cohort`, the rows in its value at this age.
      - name: hour
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 4096
          - type: 'null'
          description: Rows with this value. Empty for those with none.
          title: Hour
        description: Rows with this value. Empty for those with none.
      - name: funnel
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 4096
          - type: 'null'
          description: Rows with this value. Empty for those with none.
          title: Funnel
        description: Rows with this value. Empty for those with none.
      - name: affiliate
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 4096
          - type: 'null'
          description: Rows with this value. Empty for those with none.
          title: Affiliate
        description: Rows with this value. Empty for those with none.
      - name: coupon
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 4096
          - type: 'null'
          description: Rows with this value. Empty for those with none.
          title: Coupon
        description: Rows with this value. Empty for those with none.
      - name: country
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 4096
          - type: 'null'
          description: Rows with this value. Empty for those with none.
          title: Country
        description: Rows with this value. Empty for those with none.
      - name: card_brand
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 4096
          - type: 'null'
          description: Rows with this value. Empty for those with none.
          title: Card Brand
        description: Rows with this value. Empty for those with none.
      - name: billing_cycle
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 4096
          - type: 'null'
          description: Rows with this value. Empty for those with none.
          title: Billing Cycle
        description: Rows with this value. Empty for those with none.
      - name: utm_source
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 4096
          - type: 'null'
          description: Rows with this value. Empty for those with none.
          title: Utm Source
        description: Rows with this value. Empty for those with none.
      - name: utm_medium
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 4096
          - type: 'null'
          description: Rows with this value. Empty for those with none.
          title: Utm Medium
        description: Rows with this value. Empty for those with none.
      - name: utm_campaign
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 4096
          - type: 'null'
          description: Rows with this value. Empty for those with none.
          title: Utm Campaign
        description: Rows with this value. Empty for those with none.
      - name: utm_content
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 4096
          - type: 'null'
          description: Rows with this value. Empty for those with none.
          title: Utm Content
        description: Rows with this value. Empty for those with none.
      - name: utm_term
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 4096
          - type: 'null'
          description: Rows with this value. Empty for those with none.
          title: Utm Term
        description: Rows with this value. Empty for those with none.
      - name: sort
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - time
            - -time
            - amount
            - -amount
            type: string
          - type: 'null'
          description: A minus puts the latest or the largest first.
          title: Sort
        description: A minus puts the latest or the largest first.
      - name: format
        in: query
        required: false
        schema:
          enum:
          - json
          - csv
          - ndjson
          - parquet
          type: string
          description: All but json stream every row.
          default: json
          title: Format
        description: All but json stream every row.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Transaction_'
            text/csv:
              schema:
                type: string
            application/x-ndjson:
              schema:
                type: string
            application/vnd.apache.parquet:
              schema:
                type: string
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/clients/{client}/transactions/customer:
    post:
      tags:
      - Reports
      summary: Find Customer
      description: Turn a buyer's email into a filter. It is a POST so that the email is in no address, and so in
        no log.
      operationId: find_customer
      security:
      - HTTPBearer: []
      parameters:
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/CustomerSearch'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FoundCustomer'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/clients/{client}/orders:
    get:
      tags:
      - Reports
      summary: List Orders
      description: List orders with their items, refunds and running totals. Filters never narrow a customer's history.
      operationId: list_orders
      security:
      - HTTPBearer: []
      parameters:
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 8192
          - type: 'null'
          description: The `next_cursor` of the page before.
          title: Cursor
        description: The `next_cursor` of the page before.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 10000
          minimum: 1
          default: 100
          title: Limit
      - name: from
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          description: The first day, in the client's zone.
          title: From
        description: The first day, in the client's zone.
      - name: to
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          description: The last day, included.
          title: To
        description: The last day, included.
      - name: currency
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Currency
      - name: connector
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: 'One connector of any role. Default: all `revenue` ones.'
          title: Connector
        description: 'One connector of any role. Default: all `revenue` ones.'
      - name: order_id
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          description: 'An order''s id, or its name such as #1042.'
          title: Order Id
        description: 'An order''s id, or its name such as #1042.'
      - name: transaction_class
        in: query
        required: false
        schema:
          anyOf:
          - $ref: '#/components/schemas/Class'
          - type: 'null'
          title: Transaction Class
      - name: dedupe
        in: query
        required: false
        schema:
          anyOf:
          - type: boolean
          - type: 'null'
          description: 'Leave out repeated purchases. Default: each connector''s option of that name, else false.'
          title: Dedupe
        description: 'Leave out repeated purchases. Default: each connector''s option of that name, else false.'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Order_'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/clients/{client}/orders/{order_id}/explanation:
    get:
      tags:
      - Reports
      summary: Explain Order
      description: The order's rows on their customer's timeline, each with its rule, its evidence and its origin.
      operationId: explain_order
      security:
      - HTTPBearer: []
      parameters:
      - name: order_id
        in: path
        required: true
        schema:
          type: string
          maxLength: 255
          description: 'An order''s id, or its name: #1042 is `%231042`.'
          title: Order Id
        description: 'An order''s id, or its name: #1042 is `%231042`.'
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      - name: connector
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: 'Default: each connector that holds the order, of any role.'
          title: Connector
        description: 'Default: each connector that holds the order, of any role.'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Explanation'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/clients/{client}/changes:
    get:
      tags:
      - Reports
      summary: List Changes
      description: The rows added, changed and removed, which add up to the difference between the lifecycle report
        then and now.
      operationId: list_changes
      security:
      - HTTPBearer: []
      parameters:
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 8192
          - type: 'null'
          description: The `next_cursor` of the page before.
          title: Cursor
        description: The `next_cursor` of the page before.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 10000
          minimum: 1
          default: 100
          title: Limit
      - name: from
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          description: The first day, in the client's zone.
          title: From
        description: The first day, in the client's zone.
      - name: to
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          description: The last day, included.
          title: To
        description: The last day, included.
      - name: refund_basis
        in: query
        required: false
        schema:
          enum:
          - event
          - sale
          type: string
          description: '`sale` moves a linked reversal to its sale''s day.'
          default: event
          title: Refund Basis
        description: '`sale` moves a linked reversal to its sale''s day.'
      - name: currency
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Currency
      - name: connector
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: 'One connector of any role. Default: all `revenue` ones.'
          title: Connector
        description: 'One connector of any role. Default: all `revenue` ones.'
      - name: order_id
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          description: 'An order''s id, or its name such as #1042.'
          title: Order Id
        description: 'An order''s id, or its name such as #1042.'
      - name: transaction_class
        in: query
        required: false
        schema:
          anyOf:
          - $ref: '#/components/schemas/Class'
          - type: 'null'
          title: Transaction Class
      - name: since
        in: query
        required: true
        schema:
          type: string
          description: A time, or the start of a day. Without an offset, it is in the client's zone.
          title: Since
        description: A time, or the start of a day. Without an offset, it is in the client's zone.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Changes'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/clients/{client}/sync-health:
    get:
      tags:
      - Health
      summary: Sync Health
      description: '`pending` is 0 only when all that was acknowledged is in the reports or counted in `failed`.'
      operationId: sync_health
      security:
      - HTTPBearer: []
      parameters:
      - name: client
        in: path
        required: true
        schema:
          type: string
          title: Client
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ClientHealth'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/sync-health:
    get:
      tags:
      - Health
      summary: Sync Health Of Every Client
      description: Each client's health as it is now, worst first. `from` and `to` are accepted, and have no effect.
      operationId: sync_health_of_every_client
      security:
      - HTTPBearer: []
      parameters:
      - name: from
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          description: The first day, in the client's zone.
          title: From
        description: The first day, in the client's zone.
      - name: to
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          description: The last day, included.
          title: To
        description: The last day, included.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_ClientHealth_'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /healthz:
    get:
      tags:
      - Health
      summary: Liveness
      operationId: liveness
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Alive'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /readyz:
    get:
      tags:
      - Health
      summary: Readiness
      description: 200 while a webhook could be stored, which takes a durable write to ClickHouse and no Redis.
        Otherwise 503.
      operationId: readiness
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Ready'
        4XX:
          description: The request was refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        5XX:
          description: The request may work later.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
components:
  schemas:
    Absent:
      type: string
      enum:
      - remove
      - keep
      title: Absent
      description: What an import does with stored lines that its file lacks.
    AccountChange:
      properties:
        client:
          type: string
          title: Client
        connector:
          anyOf:
          - type: string
          - type: 'null'
          title: Connector
        action:
          type: string
          enum:
          - create
          - change
          title: Action
        settings:
          items:
            $ref: '#/components/schemas/SettingChange'
          type: array
          title: Settings
      type: object
      required:
      - client
      - connector
      - action
      - settings
      title: AccountChange
    Acquisition:
      properties:
        client:
          type: string
          title: Client
        from:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          title: From
        to:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          title: To
        currency:
          type: string
          title: Currency
        grain:
          type: string
          enum:
          - client
          - platform
          - account
          - campaign
          - adset
          - ad
          - creative
          title: Grain
        filters:
          additionalProperties:
            type: string
          type: object
          title: Filters
        stream:
          type: string
          enum:
          - direct
          - utm
          title: Stream
        attribution:
          $ref: '#/components/schemas/Stream'
        rows_unavailable:
          anyOf:
          - type: string
          - type: 'null'
          title: Rows Unavailable
          description: Why there are no rows at this grain.
        warnings:
          items:
            type: string
          type: array
          title: Warnings
        note:
          type: string
          title: Note
          default: The three revenues come from three sources, and are not expected to add up.
        totals:
          $ref: '#/components/schemas/Revenues'
        rows:
          items:
            $ref: '#/components/schemas/AcquisitionRow'
          type: array
          title: Rows
        other_currencies:
          items:
            $ref: '#/components/schemas/OtherSpend'
          type: array
          title: Other Currencies
          description: 'Left out of the totals: nothing is converted.'
      type: object
      required:
      - client
      - from
      - to
      - currency
      - grain
      - filters
      - stream
      - attribution
      - rows_unavailable
      - warnings
      - totals
      - rows
      - other_currencies
      title: Acquisition
    AcquisitionRow:
      properties:
        id:
          anyOf:
          - type: string
          - type: 'null'
          title: Id
          description: At the report's grain.
        name:
          anyOf:
          - type: string
          - type: 'null'
          title: Name
        platform:
          anyOf:
          - type: string
          - type: 'null'
          title: Platform
        account_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Account Id
        account_name:
          anyOf:
          - type: string
          - type: 'null'
          title: Account Name
        campaign_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Campaign Id
        campaign_name:
          anyOf:
          - type: string
          - type: 'null'
          title: Campaign Name
        adset_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Adset Id
        adset_name:
          anyOf:
          - type: string
          - type: 'null'
          title: Adset Name
        ad_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Ad Id
        ad_name:
          anyOf:
          - type: string
          - type: 'null'
          title: Ad Name
        spend:
          anyOf:
          - type: string
          - type: 'null'
          title: Spend
        total_revenue:
          anyOf:
          - type: string
          - type: 'null'
          title: Total Revenue
          description: What the ad platforms claim.
        total_purchases:
          anyOf:
          - type: integer
          - type: number
          - type: 'null'
          title: Total Purchases
        total_roas:
          anyOf:
          - type: number
          - type: 'null'
          title: Total Roas
        crm_revenue:
          anyOf:
          - type: string
          - type: 'null'
          title: Crm Revenue
          description: What the attribution stream credits to the paid hierarchy.
        crm_purchases:
          anyOf:
          - type: integer
          - type: number
          - type: 'null'
          title: Crm Purchases
        crm_roas:
          anyOf:
          - type: number
          - type: 'null'
          title: Crm Roas
        commerce_initial_revenue:
          anyOf:
          - type: string
          - type: 'null'
          title: Commerce Initial Revenue
          description: What the ledger took, from every channel.
        commerce_upsell_revenue:
          anyOf:
          - type: string
          - type: 'null'
          title: Commerce Upsell Revenue
        commerce_roas:
          anyOf:
          - type: number
          - type: 'null'
          title: Commerce Roas
          description: Initial and upsell revenue together, over spend.
        unavailable:
          additionalProperties:
            type: string
          type: object
          title: Unavailable
          description: For each value that is null, why.
      type: object
      required:
      - id
      - name
      - platform
      - account_id
      - account_name
      - campaign_id
      - campaign_name
      - adset_id
      - adset_name
      - ad_id
      - ad_name
      - spend
      - total_revenue
      - total_purchases
      - total_roas
      - crm_revenue
      - crm_purchases
      - crm_roas
      - commerce_initial_revenue
      - commerce_upsell_revenue
      - commerce_roas
      - unavailable
      title: AcquisitionRow
    Alive:
      properties:
        status:
          type: string
          const: ok
          title: Status
          default: ok
      type: object
      title: Alive
    Application:
      properties:
        clients:
          patternProperties:
            ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$:
              $ref: '#/components/schemas/ListedClient'
          type: object
          title: Clients
        dry_run:
          type: boolean
          title: Dry Run
          description: Gives the same reply, and changes nothing.
          default: false
      additionalProperties: false
      type: object
      required:
      - clients
      title: Application
    Applied:
      properties:
        dry_run:
          type: boolean
          title: Dry Run
        changes:
          items:
            $ref: '#/components/schemas/AccountChange'
          type: array
          title: Changes
        unlisted:
          items:
            type: string
          type: array
          title: Unlisted
          description: Clients, connectors and secrets that are stored and not listed. Kept.
        warnings:
          items:
            type: string
          type: array
          title: Warnings
          description: What the changes leave out of date.
      type: object
      required:
      - dry_run
      - changes
      - unlisted
      - warnings
      title: Applied
    Attribution:
      properties:
        client:
          type: string
          title: Client
        from:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          title: From
        to:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          title: To
        currency:
          type: string
          title: Currency
        grain:
          type: string
          enum:
          - client
          - platform
          - account
          - campaign
          - adset
          - ad
          - creative
          title: Grain
        filters:
          additionalProperties:
            type: string
          type: object
          title: Filters
        stream:
          type: string
          enum:
          - direct
          - utm
          title: Stream
        attribution:
          $ref: '#/components/schemas/Stream'
        rows_unavailable:
          anyOf:
          - type: string
          - type: 'null'
          title: Rows Unavailable
          description: Why there are no rows at this grain.
        warnings:
          items:
            type: string
          type: array
          title: Warnings
        totals:
          $ref: '#/components/schemas/Credited'
          description: The unattributed included.
        rows:
          items:
            $ref: '#/components/schemas/AttributionRow'
          type: array
          title: Rows
        other_currencies:
          items:
            $ref: '#/components/schemas/OtherCredit'
          type: array
          title: Other Currencies
      type: object
      required:
      - client
      - from
      - to
      - currency
      - grain
      - filters
      - stream
      - attribution
      - rows_unavailable
      - warnings
      - totals
      - rows
      - other_currencies
      title: Attribution
    AttributionRow:
      properties:
        id:
          anyOf:
          - type: string
          - type: 'null'
          title: Id
          description: At the report's grain.
        name:
          anyOf:
          - type: string
          - type: 'null'
          title: Name
        platform:
          anyOf:
          - type: string
          - type: 'null'
          title: Platform
        account_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Account Id
        account_name:
          anyOf:
          - type: string
          - type: 'null'
          title: Account Name
        campaign_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Campaign Id
        campaign_name:
          anyOf:
          - type: string
          - type: 'null'
          title: Campaign Name
        adset_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Adset Id
        adset_name:
          anyOf:
          - type: string
          - type: 'null'
          title: Adset Name
        ad_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Ad Id
        ad_name:
          anyOf:
          - type: string
          - type: 'null'
          title: Ad Name
        purchases:
          anyOf:
          - type: integer
          - type: number
          - type: 'null'
          title: Purchases
        revenue:
          anyOf:
          - type: string
          - type: 'null'
          title: Revenue
        unavailable:
          additionalProperties:
            type: string
          type: object
          title: Unavailable
          description: For each value that is null, why.
        is_paid:
          type: boolean
          title: Is Paid
          description: 'If not, it is named by its UTM values or channel. Without any: unattributed.'
      type: object
      required:
      - id
      - name
      - platform
      - account_id
      - account_name
      - campaign_id
      - campaign_name
      - adset_id
      - adset_name
      - ad_id
      - ad_name
      - purchases
      - revenue
      - unavailable
      - is_paid
      title: AttributionRow
    Balance:
      properties:
        currency:
          type: string
          title: Currency
        vendor_total:
          type: string
          title: Vendor Total
          description: Each total that the vendor stated, once, with reversals negative.
        excluded:
          items:
            $ref: '#/components/schemas/Gap'
          type: array
          title: Excluded
        excluded_total:
          type: string
          title: Excluded Total
        other_days:
          type: string
          title: Other Days
          description: Lines of other days' orders that fall here, less this day's that do not.
        ledger:
          type: string
          title: Ledger
          description: The lifecycle report's net revenue.
        remainder:
          type: string
          title: Remainder
          description: What the vendor's totals hold and no row does.
        unbalanced_orders:
          type: integer
          title: Unbalanced Orders
          description: Orders whose rows miss their total. Their remainders may cancel out.
        explanation:
          type: string
          title: Explanation
      type: object
      required:
      - currency
      - vendor_total
      - excluded
      - excluded_total
      - other_days
      - ledger
      - remainder
      - unbalanced_orders
      - explanation
      title: Balance
      description: '`vendor_total`, less `excluded_total`, plus `other_days`, is `ledger` plus `remainder`.'
    BrandRate:
      properties:
        unique_orders:
          type: integer
          title: Unique Orders
        disputes:
          type: integer
          title: Disputes
          description: Orders with a chargeback, won ones included.
        dispute_rate:
          anyOf:
          - type: number
          - type: 'null'
          title: Dispute Rate
        reaches_threshold:
          type: boolean
          title: Reaches Threshold
        month:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          title: Month
          description: Its first day. Null for undated rows.
        card_brand:
          anyOf:
          - type: string
          - type: 'null'
          title: Card Brand
      type: object
      required:
      - unique_orders
      - disputes
      - dispute_rate
      - reaches_threshold
      - month
      - card_brand
      title: BrandRate
    ByCause:
      properties:
        cause:
          $ref: '#/components/schemas/Cause'
        meaning:
          type: string
          title: Meaning
        rows:
          type: integer
          title: Rows
        difference:
          type: string
          title: Difference
      type: object
      required:
      - cause
      - meaning
      - rows
      - difference
      title: ByCause
    ByClass:
      properties:
        transaction_class:
          $ref: '#/components/schemas/Class'
        rows:
          type: integer
          title: Rows
          description: How many more rows it has.
        difference:
          type: string
          title: Difference
      type: object
      required:
      - transaction_class
      - rows
      - difference
      title: ByClass
    Cause:
      type: string
      enum:
      - cleared
      - removed
      - added
      - role_changed
      - status_changed
      - currency_changed
      - amount_changed
      - timezone_changed
      - date_changed
      - customer_changed
      - reclassified
      - relinked
      title: Cause
    Change:
      properties:
        connector:
          type: string
          title: Connector
        order_id:
          type: string
          title: Order Id
        order_name:
          anyOf:
          - type: string
          - type: 'null'
          title: Order Name
        txn_id:
          type: string
          title: Txn Id
        kind:
          type: string
          enum:
          - added
          - changed
          - removed
          title: Kind
          description: As seen through the filter.
        cause:
          $ref: '#/components/schemas/Cause'
        explanation:
          type: string
          title: Explanation
        difference:
          type: string
          title: Difference
          description: What it adds to `net_revenue`.
        before:
          anyOf:
          - $ref: '#/components/schemas/CountedRow'
          - type: 'null'
          description: Null if the row did not count under the filter.
        after:
          anyOf:
          - $ref: '#/components/schemas/CountedRow'
          - type: 'null'
        changed_at:
          type: string
          format: date-time
          title: Changed At
          description: When the row was last written or cleared, or the setting changed.
        feed:
          anyOf:
          - $ref: '#/components/schemas/Feed'
          - type: 'null'
          description: With `delivery_id`, what last came for this row, if anything has since.
        delivery_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Delivery Id
      type: object
      required:
      - connector
      - order_id
      - order_name
      - txn_id
      - kind
      - cause
      - explanation
      - difference
      - before
      - after
      - changed_at
      - feed
      - delivery_id
      title: Change
    Changes:
      properties:
        client:
          type: string
          title: Client
        from:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          title: From
        to:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          title: To
        timezone:
          type: string
          title: Timezone
        currency:
          type: string
          title: Currency
        connectors:
          items:
            type: string
          type: array
          title: Connectors
        since:
          type: string
          format: date-time
          title: Since
        until:
          type: string
          format: date-time
          title: Until
          description: When the first page was read.
        refund_basis:
          type: string
          enum:
          - event
          - sale
          title: Refund Basis
        summary:
          type: string
          title: Summary
        note:
          type: string
          title: Note
          default: Each total has the roles and the time zone of its moment. Amounts include tax and shipping.
        totals:
          $ref: '#/components/schemas/Totals'
        by_class:
          items:
            $ref: '#/components/schemas/ByClass'
          type: array
          title: By Class
        by_cause:
          items:
            $ref: '#/components/schemas/ByCause'
          type: array
          title: By Cause
        warnings:
          items:
            type: string
          type: array
          title: Warnings
        items:
          items:
            $ref: '#/components/schemas/Change'
          type: array
          title: Items
          description: The largest difference first.
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
      type: object
      required:
      - client
      - from
      - to
      - timezone
      - currency
      - connectors
      - since
      - until
      - refund_basis
      - summary
      - totals
      - by_class
      - by_cause
      - warnings
      - items
      title: Changes
    Class:
      type: string
      enum:
      - initial_sale
      - initial_component
      - upsell
      - rebill
      - refund
      - chargeback
      - unknown
      title: Class
    ClientChanges:
      properties:
        timezone:
          type: string
          title: Timezone
          description: Sets the days of every report. A new client starts with UTC.
        currency:
          type: string
          title: Currency
          description: A new client starts with USD.
        attribution_connector:
          anyOf:
          - type: string
            pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
          - type: 'null'
          title: Attribution Connector
          description: 'Whose attribution is served. Null: HYROS, else Northbeam, else UTM.'
        dispute_threshold:
          type: number
          maximum: 0.5
          exclusiveMinimum: 0.0
          title: Dispute Threshold
          description: The dispute rate that the risk report flags. 0.01 is 1%.
        display_name:
          anyOf:
          - type: string
            maxLength: 100
            minLength: 1
            pattern: ^\P{Cc}*$
          - type: 'null'
          title: Display Name
          description: What pages and notifications call it.
        notify:
          items:
            type: string
            maxLength: 4096
            minLength: 1
          type: array
          maxItems: 10
          title: Notify
          description: Apprise URLs. They replace the stored ones.
        weekly_summary:
          type: boolean
          title: Weekly Summary
          description: Also send last week's figures each Monday.
      additionalProperties: false
      type: object
      title: ClientChanges
    ClientHealth:
      properties:
        client:
          type: string
          title: Client
        status:
          $ref: '#/components/schemas/Health'
        pending:
          type: integer
          title: Pending
        failed:
          type: integer
          title: Failed
        attribution_stream:
          type: string
          enum:
          - direct
          - utm
          title: Attribution Stream
        attribution:
          $ref: '#/components/schemas/Stream'
        connectors:
          items:
            $ref: '#/components/schemas/ConnectorHealth'
          type: array
          title: Connectors
        requests:
          items:
            $ref: '#/components/schemas/OpenRequest'
          type: array
          title: Requests
          description: What vendors have asked the operator to do.
        notification_errors:
          items:
            type: string
          type: array
          title: Notification Errors
          description: One for each address whose last message could not be sent.
        damage:
          anyOf:
          - type: string
          - type: 'null'
          title: Damage
          description: If stored data is damaged, the warning and the way to recover.
      type: object
      required:
      - client
      - status
      - pending
      - failed
      - attribution_stream
      - attribution
      - connectors
      - requests
      - notification_errors
      - damage
      title: ClientHealth
    ClientReply:
      properties:
        name:
          type: string
          title: Name
        display_name:
          anyOf:
          - type: string
          - type: 'null'
          title: Display Name
        notify_services:
          items:
            type: string
          type: array
          title: Notify Services
          description: The service of each `notify` address. The addresses are secret.
        weekly_summary:
          type: boolean
          title: Weekly Summary
        timezone:
          type: string
          title: Timezone
        currency:
          type: string
          title: Currency
        attribution_connector:
          anyOf:
          - type: string
          - type: 'null'
          title: Attribution Connector
        dispute_threshold:
          type: number
          title: Dispute Threshold
        created_at:
          type: string
          format: date-time
          title: Created At
        warnings:
          items:
            type: string
          type: array
          title: Warnings
          description: What a change has left out of date.
          default: []
      type: object
      required:
      - name
      - display_name
      - notify_services
      - weekly_summary
      - timezone
      - currency
      - attribution_connector
      - dispute_threshold
      - created_at
      title: ClientReply
    Cohort:
      properties:
        customers:
          type: integer
          title: Customers
        spend:
          anyOf:
          - type: string
          - type: 'null'
          title: Spend
        cac:
          anyOf:
          - type: string
          - type: 'null'
          title: Cac
          description: Spend for each new customer.
        payback_days:
          anyOf:
          - type: integer
          - type: 'null'
          title: Payback Days
          description: The first age at which revenue, not margin, covers `cac`.
        ltv:
          items:
            $ref: '#/components/schemas/ValueAtAge'
          type: array
          title: Ltv
        rebills:
          items:
            $ref: '#/components/schemas/RebillCycle'
          type: array
          title: Rebills
        unavailable:
          additionalProperties:
            type: string
          type: object
          title: Unavailable
          description: For each value that is null, why.
        key:
          anyOf:
          - type: string
          - type: 'null'
          title: Key
          description: A period's first day, or the value. Null where it is not known.
        name:
          anyOf:
          - type: string
          - type: 'null'
          title: Name
          description: A product's name.
      type: object
      required:
      - customers
      - spend
      - cac
      - payback_days
      - ltv
      - rebills
      - unavailable
      - key
      - name
      title: Cohort
    CohortMeasures:
      properties:
        customers:
          type: integer
          title: Customers
        spend:
          anyOf:
          - type: string
          - type: 'null'
          title: Spend
        cac:
          anyOf:
          - type: string
          - type: 'null'
          title: Cac
          description: Spend for each new customer.
        payback_days:
          anyOf:
          - type: integer
          - type: 'null'
          title: Payback Days
          description: The first age at which revenue, not margin, covers `cac`.
        ltv:
          items:
            $ref: '#/components/schemas/ValueAtAge'
          type: array
          title: Ltv
        rebills:
          items:
            $ref: '#/components/schemas/RebillCycle'
          type: array
          title: Rebills
        unavailable:
          additionalProperties:
            type: string
          type: object
          title: Unavailable
          description: For each value that is null, why.
      type: object
      required:
      - customers
      - spend
      - cac
      - payback_days
      - ltv
      - rebills
      - unavailable
      title: CohortMeasures
    Cohorts:
      properties:
        client:
          type: string
          title: Client
        from:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          title: From
        to:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          title: To
        timezone:
          type: string
          title: Timezone
        currency:
          type: string
          title: Currency
        connectors:
          items:
            type: string
          type: array
          title: Connectors
        groups:
          type: integer
          title: Groups
          description: How many rows there are, on all pages.
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
        warnings:
          items:
            type: string
          type: array
          title: Warnings
        group_by:
          type: string
          enum:
          - month
          - week
          - product
          - funnel
          - affiliate
          - utm_source
          - campaign
          title: Group By
        cycle_days:
          type: integer
          title: Cycle Days
        history_starts:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          title: History Starts
          description: The day of the first sale. Buyers from before it look new.
        history_ends:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          title: History Ends
          description: The day of the last sale, or yesterday if that is earlier.
        earlier_customers:
          type: integer
          title: Earlier Customers
          description: Those whose first sale here is a rebill. They are in no cohort.
        revenue_without_customer:
          type: string
          title: Revenue Without Customer
        undated_revenue:
          type: string
          title: Undated Revenue
          description: Customers' rows that have no date, and so no age.
        totals:
          $ref: '#/components/schemas/CohortMeasures'
        rows:
          items:
            $ref: '#/components/schemas/Cohort'
          type: array
          title: Rows
          description: Periods in time order, and other cohorts with the largest first.
      type: object
      required:
      - client
      - from
      - to
      - timezone
      - currency
      - connectors
      - groups
      - warnings
      - group_by
      - cycle_days
      - history_starts
      - history_ends
      - earlier_customers
      - revenue_without_customer
      - undated_revenue
      - totals
      - rows
      title: Cohorts
    Comparison:
      properties:
        figure:
          type: string
          title: Figure
          description: 'One of: new_sales, rebills, gross, refunds, chargebacks, net.'
        vendor:
          anyOf:
          - type: string
          - type: 'null'
          title: Vendor
          description: Null where the vendor's report does not give it.
        ledger:
          type: string
          title: Ledger
        difference:
          anyOf:
          - type: string
          - type: 'null'
          title: Difference
          description: The vendor's less the ledger's. Null if they cannot be compared.
      type: object
      required:
      - figure
      - vendor
      - ledger
      - difference
      title: Comparison
    ConfirmRequest:
      properties:
        hold_id:
          anyOf:
          - type: string
            maxLength: 200
          - type: 'null'
          title: Hold Id
          description: Confirm only if the hold is still this one.
      additionalProperties: false
      type: object
      title: ConfirmRequest
    ConnectorBalance:
      properties:
        currency:
          type: string
          title: Currency
        vendor_total:
          type: string
          title: Vendor Total
          description: Each total that the vendor stated, once, with reversals negative.
        excluded:
          items:
            $ref: '#/components/schemas/Gap'
          type: array
          title: Excluded
        excluded_total:
          type: string
          title: Excluded Total
        other_days:
          type: string
          title: Other Days
          description: Lines of other days' orders that fall here, less this day's that do not.
        ledger:
          type: string
          title: Ledger
          description: The lifecycle report's net revenue.
        remainder:
          type: string
          title: Remainder
          description: What the vendor's totals hold and no row does.
        unbalanced_orders:
          type: integer
          title: Unbalanced Orders
          description: Orders whose rows miss their total. Their remainders may cancel out.
        explanation:
          type: string
          title: Explanation
        connector:
          type: string
          title: Connector
      type: object
      required:
      - currency
      - vendor_total
      - excluded
      - excluded_total
      - other_days
      - ledger
      - remainder
      - unbalanced_orders
      - explanation
      - connector
      title: ConnectorBalance
    ConnectorChanges:
      properties:
        vendor:
          type: string
          title: Vendor
          description: 'Needed at creation: cake, checkout_champ, clickbank, converge, ga4, generic, google_ads,
            hyros, konnektive, meta_ads, northbeam, shopify, sticky, stripe, ultracart, woocommerce, zipify.'
        role:
          $ref: '#/components/schemas/Role'
          description: Needed for each cart after the client's first.
        timezone:
          anyOf:
          - type: string
          - type: 'null'
          title: Timezone
          description: 'Of times without an offset. Default: the vendor''s usual one.'
        webhook_secret:
          anyOf:
          - type: string
            maxLength: 4096
            minLength: 1
          - type: 'null'
          title: Webhook Secret
        credentials:
          properties:
            access_token:
              anyOf:
              - type: string
              - type: 'null'
              description: For meta_ads, shopify.
            account_id:
              anyOf:
              - type: string
              - type: 'null'
              description: For hyros, meta_ads.
            api_key:
              anyOf:
              - type: string
              - type: 'null'
              description: For cake, clickbank, hyros, northbeam, stripe, ultracart.
            app_key:
              anyOf:
              - type: string
              - type: 'null'
              description: For sticky.
            app_secret:
              anyOf:
              - type: string
              - type: 'null'
              description: For meta_ads.
            client_id:
              anyOf:
              - type: string
              - type: 'null'
              description: For google_ads, northbeam, shopify.
            client_secret:
              anyOf:
              - type: string
              - type: 'null'
              description: For google_ads, shopify.
            consumer_key:
              anyOf:
              - type: string
              - type: 'null'
              description: For woocommerce.
            consumer_secret:
              anyOf:
              - type: string
              - type: 'null'
              description: For woocommerce.
            customer_id:
              anyOf:
              - type: string
              - type: 'null'
              description: For google_ads.
            developer_token:
              anyOf:
              - type: string
              - type: 'null'
              description: For google_ads.
            login_customer_id:
              anyOf:
              - type: string
              - type: 'null'
              description: For google_ads.
            login_id:
              anyOf:
              - type: string
              - type: 'null'
              description: For checkout_champ, konnektive.
            password:
              anyOf:
              - type: string
              - type: 'null'
              description: For checkout_champ, konnektive, sticky.
            refresh_token:
              anyOf:
              - type: string
              - type: 'null'
              description: For google_ads.
            shop:
              anyOf:
              - type: string
              - type: 'null'
              description: For shopify.
            store_url:
              anyOf:
              - type: string
              - type: 'null'
              description: For woocommerce.
            username:
              anyOf:
              - type: string
              - type: 'null'
              description: For sticky.
          type: object
          title: Credentials
          description: Merged with the stored ones; null removes one.
        base_url:
          anyOf:
          - type: string
          - type: 'null'
          title: Base Url
        pull_every:
          type: integer
          maximum: 10080.0
          minimum: 0.0
          title: Pull Every
          description: Minutes; 0 for never. It starts at 15, or 360 for ad and attribution facts.
        paused:
          type: boolean
          title: Paused
          description: Stops scheduled pulls. Webhooks are still taken.
        options:
          properties:
            amount:
              anyOf:
              - type: string
                enum:
                - order_total
                - received
              - type: 'null'
              description: For cake.
            amounts_in:
              anyOf:
              - type: string
                enum:
                - usd
                - buyer_currency
              - type: 'null'
              description: For clickbank.
            attribution:
              anyOf:
              - type: boolean
              - type: 'null'
              description: For hyros.
            attribution_prefix:
              anyOf:
              - type: string
              - type: 'null'
              description: For woocommerce.
            base_currency:
              anyOf:
              - type: string
              - type: 'null'
              description: For ultracart.
            currency:
              anyOf:
              - type: string
              - type: 'null'
              description: For northbeam.
            dedupe:
              anyOf:
              - type: boolean
              - type: 'null'
              description: For ga4.
            gateway_currencies:
              anyOf:
              - patternProperties:
                  ^([1-9][0-9]*|none|\*)$:
                    type: string
                type: object
              - type: 'null'
              description: For sticky.
            key_in_query:
              anyOf:
              - type: boolean
              - type: 'null'
              description: For woocommerce.
            metadata:
              anyOf:
              - additionalProperties:
                  type: string
                propertyNames:
                  enum:
                  - funnel
                  - affiliate
                  - product
                  - utm_source
                  - utm_medium
                  - utm_campaign
                  - utm_content
                  - utm_term
                type: object
              - type: 'null'
              description: For stripe.
            mirrored_channel_partners:
              anyOf:
              - items:
                  type: string
                type: array
              - type: 'null'
              description: For ultracart.
            mirrored_sources:
              anyOf:
              - items:
                  type: string
                type: array
              - type: 'null'
              description: For shopify.
            mirrored_tags:
              anyOf:
              - items:
                  type: string
                type: array
              - type: 'null'
              description: For shopify.
            mode:
              anyOf:
              - type: string
                enum:
                - accrual
                - cash
              - type: 'null'
              description: For northbeam.
            model:
              anyOf:
              - type: string
                enum:
                - last_click
                - first_click
                - scientific
              - type: string
                maxLength: 200
                minLength: 1
              - type: 'null'
              description: For hyros, northbeam.
            ocu_app_titles:
              anyOf:
              - items:
                  type: string
                type: array
              - type: 'null'
              description: For shopify.
            paid_platforms:
              anyOf:
              - items:
                  type: string
                type: array
              - type: 'null'
              description: For northbeam.
            real_identities:
              anyOf:
              - items:
                  type: string
                  pattern: ^[0-9a-f]{64}$
                type: array
              - type: 'null'
              description: For cake, checkout_champ, clickbank, converge, ga4, generic, hyros, konnektive, shopify,
                sticky, stripe, ultracart, woocommerce.
            rebill_metadata:
              anyOf:
              - additionalProperties:
                  type: string
                type: object
              - type: 'null'
              description: For stripe.
            renewal_sources:
              anyOf:
              - items:
                  type: string
                type: array
              - type: 'null'
              description: For shopify.
            renewal_tags:
              anyOf:
              - items:
                  type: string
                type: array
              - type: 'null'
              description: For shopify.
            revenue:
              anyOf:
              - type: string
                enum:
                - total_revenue
                - revenue
              - type: 'null'
              description: For hyros.
            source_configuration:
              anyOf:
              - type: string
                enum:
                - all_sources
                - only_paid
                - prioritize_organic
                - prioritize_paid
              - type: 'null'
              description: For hyros.
            tags_property:
              anyOf:
              - type: string
              - type: 'null'
              description: For converge.
            uid:
              anyOf:
              - items:
                  type: string
                  pattern: ^((event_params|user_properties)\.)?\w{1,40}$
                type: array
                maxItems: 10
                minItems: 1
              - type: 'null'
              description: For ga4.
            version:
              anyOf:
              - type: string
                pattern: ^v[0-9]{2,3}$
              - type: string
                pattern: ^v[0-9]{2,3}\.[0-9]$
              - type: 'null'
              description: For google_ads, meta_ads.
            window:
              anyOf:
              - type: string
                enum:
                - '1'
                - '3'
                - '7'
                - '14'
                - '30'
                - '60'
                - '90'
              - type: 'null'
              description: For northbeam.
          type: object
          title: ConnectorOptions
          description: Merged with the stored ones; null restores a default.
      additionalProperties: false
      type: object
      title: ConnectorChanges
    ConnectorHealth:
      properties:
        connector:
          type: string
          title: Connector
        vendor:
          type: string
          title: Vendor
        role:
          anyOf:
          - $ref: '#/components/schemas/Role'
          - type: 'null'
          description: Null for a vendor without orders.
        label:
          anyOf:
          - type: string
          - type: 'null'
          title: Label
          description: '`attribution-only` for a vendor that gives credit and has no sales.'
        stream:
          type: string
          enum:
          - direct
          - utm
          title: Stream
        stream_reason:
          type: string
          title: Stream Reason
        status:
          $ref: '#/components/schemas/Health'
        cause:
          anyOf:
          - type: string
          - type: 'null'
          title: Cause
        remedy:
          anyOf:
          - type: string
          - type: 'null'
          title: Remedy
        progress:
          anyOf:
          - $ref: '#/components/schemas/Progress'
          - type: 'null'
          description: Of a backfill or an import.
        pending:
          type: integer
          title: Pending
          description: Deliveries, re-reads and jobs that are not finished.
        failed:
          type: integer
          title: Failed
          description: Deliveries and records that could not be read, and re-reads that have failed.
        refused:
          type: integer
          title: Refused
          description: Webhooks of the last week with a wrong secret, or too large. Anyone can send one.
        old_secret:
          type: integer
          title: Old Secret
          description: Webhooks of the last week that were accepted under a replaced secret.
        last_webhook_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Last Webhook At
        last_pull_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Last Pull At
        history_from:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          title: History From
          description: The earliest day that has been pulled.
        history_to:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          title: History To
          description: The latest, if only dated ranges have been pulled.
        history_gaps:
          items:
            prefixItems:
            - type: string
              format: date
            - type: string
              format: date
            type: array
            maxItems: 2
            minItems: 2
          type: array
          title: History Gaps
          description: The first and last day of each unread range between those.
        figures_from:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          title: Figures From
          description: The earliest day whose spend or attribution has been pulled.
        figures_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Figures At
          description: When its newest spend or attribution was read.
      type: object
      required:
      - connector
      - vendor
      - role
      - label
      - stream
      - stream_reason
      - status
      - cause
      - remedy
      - progress
      - pending
      - failed
      - refused
      - old_secret
      - last_webhook_at
      - last_pull_at
      - history_from
      - history_to
      - history_gaps
      - figures_from
      - figures_at
      title: ConnectorHealth
    ConnectorReply:
      properties:
        client:
          type: string
          title: Client
        name:
          type: string
          title: Name
        vendor:
          type: string
          title: Vendor
        role:
          anyOf:
          - $ref: '#/components/schemas/Role'
          - type: 'null'
          description: Null for a vendor without orders.
        label:
          anyOf:
          - type: string
          - type: 'null'
          title: Label
          description: '`attribution-only` for a vendor that gives credit and has no sales.'
        timezone:
          anyOf:
          - type: string
          - type: 'null'
          title: Timezone
        base_url:
          anyOf:
          - type: string
          - type: 'null'
          title: Base Url
        pull_every:
          type: integer
          title: Pull Every
        paused:
          type: boolean
          title: Paused
        options:
          additionalProperties: true
          type: object
          title: Options
        has_webhook_secret:
          type: boolean
          title: Has Webhook Secret
        has_credentials:
          type: boolean
          title: Has Credentials
        webhook_url:
          type: string
          title: Webhook Url
        created_at:
          type: string
          format: date-time
          title: Created At
        warnings:
          items:
            type: string
          type: array
          title: Warnings
          description: What a change has left out of date.
      type: object
      required:
      - client
      - name
      - vendor
      - role
      - label
      - timezone
      - base_url
      - pull_every
      - paused
      - options
      - has_webhook_secret
      - has_credentials
      - webhook_url
      - created_at
      - warnings
      title: ConnectorReply
    CountedRow:
      properties:
        connector:
          type: string
          title: Connector
        order_id:
          type: string
          title: Order Id
        txn_id:
          type: string
          title: Txn Id
        transaction_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Transaction At
        customer_identity_sha:
          anyOf:
          - type: string
          - type: 'null'
          title: Customer Identity Sha
        net_value:
          type: string
          title: Net Value
        currency:
          type: string
          title: Currency
        transaction_class:
          $ref: '#/components/schemas/Class'
        classification_method:
          anyOf:
          - $ref: '#/components/schemas/Method'
          - type: 'null'
        window_started_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Window Started At
        sale_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Sale At
        sale_class:
          anyOf:
          - $ref: '#/components/schemas/Class'
          - type: 'null'
      type: object
      required:
      - connector
      - order_id
      - txn_id
      - transaction_at
      - customer_identity_sha
      - net_value
      - currency
      - transaction_class
      - classification_method
      - window_started_at
      - sale_at
      - sale_class
      title: CountedRow
      description: What the audit log keeps of a ledger row that counted.
    Coverage:
      properties:
        client:
          type: string
          title: Client
        connectors:
          items:
            type: string
          type: array
          title: Connectors
        note:
          type: string
          title: Note
          default: Amounts include tax and shipping. A row may be listed under more than one gap.
        gaps:
          items:
            $ref: '#/components/schemas/Gap'
          type: array
          title: Gaps
        excluded:
          items:
            $ref: '#/components/schemas/Gap'
          type: array
          title: Excluded
        warnings:
          items:
            type: string
          type: array
          title: Warnings
      type: object
      required:
      - client
      - connectors
      - gaps
      - excluded
      - warnings
      title: Coverage
    Covered:
      properties:
        first:
          type: string
          format: date
          title: First
        last:
          type: string
          format: date
          title: Last
        days:
          type: integer
          title: Days
          description: How many days have statistics. There may be gaps between the first and the last.
      type: object
      required:
      - first
      - last
      - days
      title: Covered
    CredentialCheck:
      properties:
        works:
          type: boolean
          title: Works
        detail:
          type: string
          title: Detail
          description: What the credentials can see, or else the cause and the remedy.
        records:
          anyOf:
          - type: integer
          - type: 'null'
          title: Records
          description: How many of yesterday's were read, up to 20.
        history_from:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: History From
          description: Set if the credentials cannot see further back than this.
      type: object
      required:
      - works
      - detail
      - records
      - history_from
      title: CredentialCheck
    Credited:
      properties:
        purchases:
          anyOf:
          - type: integer
          - type: number
          - type: 'null'
          title: Purchases
        revenue:
          anyOf:
          - type: string
          - type: 'null'
          title: Revenue
        unavailable:
          additionalProperties:
            type: string
          type: object
          title: Unavailable
          description: For each value that is null, why.
      type: object
      required:
      - purchases
      - revenue
      - unavailable
      title: Credited
    CustomerSearch:
      properties:
        email:
          type: string
          maxLength: 320
          title: Email
      additionalProperties: false
      type: object
      required:
      - email
      title: CustomerSearch
    DateOrder:
      type: string
      enum:
      - dmy
      - mdy
      - ymd
      title: DateOrder
    DayBalance:
      properties:
        currency:
          type: string
          title: Currency
        vendor_total:
          type: string
          title: Vendor Total
          description: Each total that the vendor stated, once, with reversals negative.
        excluded:
          items:
            $ref: '#/components/schemas/Gap'
          type: array
          title: Excluded
        excluded_total:
          type: string
          title: Excluded Total
        other_days:
          type: string
          title: Other Days
          description: Lines of other days' orders that fall here, less this day's that do not.
        ledger:
          type: string
          title: Ledger
          description: The lifecycle report's net revenue.
        remainder:
          type: string
          title: Remainder
          description: What the vendor's totals hold and no row does.
        unbalanced_orders:
          type: integer
          title: Unbalanced Orders
          description: Orders whose rows miss their total. Their remainders may cancel out.
        explanation:
          type: string
          title: Explanation
        connector:
          type: string
          title: Connector
        day:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          title: Day
          description: Null for undated rows, which are only in a report without dates.
        orders:
          items:
            $ref: '#/components/schemas/UnbalancedOrder'
          type: array
          title: Orders
          description: The 20 with the largest remainders.
      type: object
      required:
      - currency
      - vendor_total
      - excluded
      - excluded_total
      - other_days
      - ledger
      - remainder
      - unbalanced_orders
      - explanation
      - connector
      - day
      - orders
      title: DayBalance
    DecimalMark:
      type: string
      enum:
      - .
      - ','
      title: DecimalMark
    Detail:
      type: string
      enum:
      - thin
      - plain
      - rich
      title: Detail
      description: How much of a record a feed gave, for vendors whose feeds differ.
    DisputeRate:
      properties:
        unique_orders:
          type: integer
          title: Unique Orders
        disputes:
          type: integer
          title: Disputes
          description: Orders with a chargeback, won ones included.
        dispute_rate:
          anyOf:
          - type: number
          - type: 'null'
          title: Dispute Rate
        reaches_threshold:
          type: boolean
          title: Reaches Threshold
      type: object
      required:
      - unique_orders
      - disputes
      - dispute_rate
      - reaches_threshold
      title: DisputeRate
    Effect:
      type: string
      enum:
      - added
      - changed
      - removed
      title: Effect
    Erasure:
      properties:
        email:
          anyOf:
          - type: string
            maxLength: 320
          - type: 'null'
          title: Email
        customer_id:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          title: Customer Id
          description: The vendor's own.
        connector:
          anyOf:
          - type: string
            pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
          - type: 'null'
          title: Connector
          description: 'Whose id that is. Default: any connector''s.'
      additionalProperties: false
      type: object
      title: Erasure
    Evidence:
      properties:
        customer_identity_source:
          anyOf:
          - type: string
          - type: 'null'
          title: Customer Identity Source
        transaction_timestamp_source:
          anyOf:
          - type: string
          - type: 'null'
          title: Transaction Timestamp Source
        transaction_timestamp_trust:
          anyOf:
          - $ref: '#/components/schemas/Trust'
          - type: 'null'
        transaction_type:
          anyOf:
          - type: string
          - type: 'null'
          title: Transaction Type
        status:
          $ref: '#/components/schemas/Status'
        vendor_flags:
          items:
            type: string
          type: array
          title: Vendor Flags
        initial_order_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Initial Order Id
          description: With `initial_transaction_id`, the row that opens its window.
        initial_transaction_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Initial Transaction Id
        seconds_since_opener:
          anyOf:
          - type: number
          - type: 'null'
          title: Seconds Since Opener
        sale_order_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Sale Order Id
          description: The order that a reversal is linked to.
        sale_txn_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Sale Txn Id
        sale_class:
          anyOf:
          - $ref: '#/components/schemas/Class'
          - type: 'null'
        sentences:
          items:
            type: string
          type: array
          title: Sentences
      type: object
      required:
      - customer_identity_source
      - transaction_timestamp_source
      - transaction_timestamp_trust
      - transaction_type
      - status
      - vendor_flags
      - initial_order_id
      - initial_transaction_id
      - seconds_since_opener
      - sale_order_id
      - sale_txn_id
      - sale_class
      - sentences
      title: Evidence
    ExplainedOrder:
      properties:
        connector:
          type: string
          title: Connector
        order_id:
          type: string
          title: Order Id
        order_name:
          anyOf:
          - type: string
          - type: 'null'
          title: Order Name
        summary:
          type: string
          title: Summary
        timelines:
          items:
            $ref: '#/components/schemas/Timeline'
          type: array
          title: Timelines
          description: One for each customer that its rows have.
        rows_left_out:
          type: integer
          title: Rows Left Out
        notes:
          items:
            type: string
          type: array
          title: Notes
      type: object
      required:
      - connector
      - order_id
      - order_name
      - summary
      - timelines
      - rows_left_out
      - notes
      title: ExplainedOrder
    ExplainedRow:
      properties:
        order_id:
          type: string
          title: Order Id
        order_name:
          anyOf:
          - type: string
          - type: 'null'
          title: Order Name
        txn_id:
          type: string
          title: Txn Id
        in_order:
          type: boolean
          title: In Order
          description: Whether it is a row of the order that was asked about.
        removed:
          type: boolean
          title: Removed
        transaction_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Transaction At
        product:
          anyOf:
          - type: string
          - type: 'null'
          title: Product
        net_value:
          type: string
          title: Net Value
        currency:
          type: string
          title: Currency
        transaction_class:
          anyOf:
          - $ref: '#/components/schemas/Class'
          - type: 'null'
          description: Null for a removed row.
        classification_method:
          anyOf:
          - $ref: '#/components/schemas/Method'
          - type: 'null'
        classification_confidence:
          type: number
          title: Classification Confidence
        excluded_as:
          anyOf:
          - $ref: '#/components/schemas/Status'
          - type: 'null'
        window_started_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Window Started At
        upsell_sequence:
          anyOf:
          - type: integer
          - type: 'null'
          title: Upsell Sequence
        label:
          type: string
          title: Label
          description: Its class in a few words.
        rule:
          type: string
          title: Rule
        evidence:
          $ref: '#/components/schemas/Evidence'
        origin:
          $ref: '#/components/schemas/Origin'
      type: object
      required:
      - order_id
      - order_name
      - txn_id
      - in_order
      - removed
      - transaction_at
      - product
      - net_value
      - currency
      - transaction_class
      - classification_method
      - classification_confidence
      - excluded_as
      - window_started_at
      - upsell_sequence
      - label
      - rule
      - evidence
      - origin
      title: ExplainedRow
    Explanation:
      properties:
        client:
          type: string
          title: Client
        timezone:
          type: string
          title: Timezone
        orders:
          items:
            $ref: '#/components/schemas/ExplainedOrder'
          type: array
          title: Orders
          description: Each order that has this id or name.
        notes:
          items:
            type: string
          type: array
          title: Notes
      type: object
      required:
      - client
      - timezone
      - orders
      - notes
      title: Explanation
    FailureReply:
      properties:
        feed:
          $ref: '#/components/schemas/Feed'
        delivery_id:
          type: string
          title: Delivery Id
        received_at:
          type: string
          format: date-time
          title: Received At
        line:
          anyOf:
          - type: integer
          - type: 'null'
          title: Line
          description: The line of a file, or the position in an array.
        order_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Order Id
        cause:
          type: string
          title: Cause
      type: object
      required:
      - feed
      - delivery_id
      - received_at
      - line
      - order_id
      - cause
      title: FailureReply
    Feed:
      type: string
      enum:
      - webhook
      - import
      - pull
      title: Feed
    FoundCustomer:
      properties:
        customer:
          type: string
          title: Customer
          description: The value for the filter `customer`, whether or not any row has it.
      type: object
      required:
      - customer
      title: FoundCustomer
    FunnelMeasures:
      properties:
        checkouts:
          type: integer
          title: Checkouts
        upsold_checkouts:
          type: integer
          title: Upsold Checkouts
        take_rate:
          anyOf:
          - type: number
          - type: 'null'
          title: Take Rate
        take_rate_low:
          anyOf:
          - type: number
          - type: 'null'
          title: Take Rate Low
          description: With `take_rate_high`, the 95% Wilson interval.
        take_rate_high:
          anyOf:
          - type: number
          - type: 'null'
          title: Take Rate High
        initial_revenue:
          type: string
          title: Initial Revenue
        upsell_revenue:
          type: string
          title: Upsell Revenue
        reversals:
          type: string
          title: Reversals
          description: The checkouts' refunds and chargebacks, whenever they are dated.
        aov_initial:
          anyOf:
          - type: string
          - type: 'null'
          title: Aov Initial
          description: Initial revenue for each checkout.
        aov:
          anyOf:
          - type: string
          - type: 'null'
          title: Aov
          description: With upsells.
        aov_net:
          anyOf:
          - type: string
          - type: 'null'
          title: Aov Net
          description: With upsells, after reversals.
        refunded_checkouts:
          type: integer
          title: Refunded Checkouts
        charged_back_checkouts:
          type: integer
          title: Charged Back Checkouts
        refund_share:
          anyOf:
          - type: number
          - type: 'null'
          title: Refund Share
          description: The share of checkouts with a refund.
        chargeback_share:
          anyOf:
          - type: number
          - type: 'null'
          title: Chargeback Share
      type: object
      required:
      - checkouts
      - upsold_checkouts
      - take_rate
      - take_rate_low
      - take_rate_high
      - initial_revenue
      - upsell_revenue
      - reversals
      - aov_initial
      - aov
      - aov_net
      - refunded_checkouts
      - charged_back_checkouts
      - refund_share
      - chargeback_share
      title: FunnelMeasures
    FunnelRow:
      properties:
        checkouts:
          type: integer
          title: Checkouts
        upsold_checkouts:
          type: integer
          title: Upsold Checkouts
        take_rate:
          anyOf:
          - type: number
          - type: 'null'
          title: Take Rate
        take_rate_low:
          anyOf:
          - type: number
          - type: 'null'
          title: Take Rate Low
          description: With `take_rate_high`, the 95% Wilson interval.
        take_rate_high:
          anyOf:
          - type: number
          - type: 'null'
          title: Take Rate High
        initial_revenue:
          type: string
          title: Initial Revenue
        upsell_revenue:
          type: string
          title: Upsell Revenue
        reversals:
          type: string
          title: Reversals
          description: The checkouts' refunds and chargebacks, whenever they are dated.
        aov_initial:
          anyOf:
          - type: string
          - type: 'null'
          title: Aov Initial
          description: Initial revenue for each checkout.
        aov:
          anyOf:
          - type: string
          - type: 'null'
          title: Aov
          description: With upsells.
        aov_net:
          anyOf:
          - type: string
          - type: 'null'
          title: Aov Net
          description: With upsells, after reversals.
        refunded_checkouts:
          type: integer
          title: Refunded Checkouts
        charged_back_checkouts:
          type: integer
          title: Charged Back Checkouts
        refund_share:
          anyOf:
          - type: number
          - type: 'null'
          title: Refund Share
          description: The share of checkouts with a refund.
        chargeback_share:
          anyOf:
          - type: number
          - type: 'null'
          title: Chargeback Share
        keys:
          items:
            anyOf:
            - type: string
            - type: 'null'
          type: array
          title: Keys
          description: One for each `group_by`. Null where it is not known.
        name:
          anyOf:
          - type: string
          - type: 'null'
          title: Name
          description: The front-end product's name, if the rows are by product.
      type: object
      required:
      - checkouts
      - upsold_checkouts
      - take_rate
      - take_rate_low
      - take_rate_high
      - initial_revenue
      - upsell_revenue
      - reversals
      - aov_initial
      - aov
      - aov_net
      - refunded_checkouts
      - charged_back_checkouts
      - refund_share
      - chargeback_share
      - keys
      - name
      title: FunnelRow
    Funnels:
      properties:
        client:
          type: string
          title: Client
        from:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          title: From
        to:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          title: To
        timezone:
          type: string
          title: Timezone
        currency:
          type: string
          title: Currency
        connectors:
          items:
            type: string
          type: array
          title: Connectors
        groups:
          type: integer
          title: Groups
          description: How many rows there are, on all pages.
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
        warnings:
          items:
            type: string
          type: array
          title: Warnings
        group_by:
          items:
            type: string
            enum:
            - product
            - funnel
            - affiliate
            - coupon
            - country
            - utm_source
            - utm_medium
            - utm_campaign
            - utm_content
            - utm_term
            - customer
            - hour
            - day
            - week
            - month
          type: array
          title: Group By
        totals:
          $ref: '#/components/schemas/FunnelMeasures'
        rows:
          items:
            $ref: '#/components/schemas/FunnelRow'
          type: array
          title: Rows
          description: The most checkouts first, or in time order if the first key is a time.
        revenue_outside_checkouts:
          type: string
          title: Revenue Outside Checkouts
          description: Sales on these days, rebills aside, that are in no window. Most have no customer or no time.
        history_starts:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          title: History Starts
          description: Given with `group_by=customer`. Earlier buyers look new.
      type: object
      required:
      - client
      - from
      - to
      - timezone
      - currency
      - connectors
      - groups
      - warnings
      - group_by
      - totals
      - rows
      - revenue_outside_checkouts
      - history_starts
      title: Funnels
    Gap:
      properties:
        reason:
          type: string
          title: Reason
        rows:
          type: integer
          title: Rows
        amount:
          anyOf:
          - type: string
          - type: 'null'
          title: Amount
          description: Null for what could not be read.
        currency:
          anyOf:
          - type: string
          - type: 'null'
          title: Currency
        meaning:
          type: string
          title: Meaning
          description: The reason in plain words.
          readOnly: true
      type: object
      required:
      - reason
      - rows
      - amount
      - currency
      - meaning
      title: Gap
    Group:
      properties:
        unique_orders:
          type: integer
          title: Unique Orders
          description: Distinct orders of each connector, leaving out refunds and chargebacks.
        initial_sales:
          type: integer
          title: Initial Sales
        initial_revenue:
          type: string
          title: Initial Revenue
          description: Initial sales and their components.
        upsells:
          type: integer
          title: Upsells
        upsell_revenue:
          type: string
          title: Upsell Revenue
        explicit_upsells:
          type: integer
          title: Explicit Upsells
          description: Upsells that the vendor marked.
        explicit_upsell_revenue:
          type: string
          title: Explicit Upsell Revenue
        inferred_upsells:
          type: integer
          title: Inferred Upsells
          description: Upsells found by the window.
        inferred_upsell_revenue:
          type: string
          title: Inferred Upsell Revenue
        rebills:
          type: integer
          title: Rebills
        rebill_revenue:
          type: string
          title: Rebill Revenue
        refunds:
          type: integer
          title: Refunds
        refund_amount:
          type: string
          title: Refund Amount
        chargebacks:
          type: integer
          title: Chargebacks
        chargeback_amount:
          type: string
          title: Chargeback Amount
        unknown:
          type: integer
          title: Unknown
        unknown_revenue:
          type: string
          title: Unknown Revenue
          description: Money that moved, without the evidence to classify it. Coverage gives the reasons.
        net_revenue:
          type: string
          title: Net Revenue
        take_rate:
          anyOf:
          - type: number
          - type: 'null'
          title: Take Rate
          description: Of the windows opened in the range, the share with an upsell. Null without windows.
        initial_reversals:
          type: string
          title: Initial Reversals
        upsell_reversals:
          type: string
          title: Upsell Reversals
        rebill_reversals:
          type: string
          title: Rebill Reversals
        other_reversals:
          type: string
          title: Other Reversals
          description: Reversals that name no line, or a line of unknown class.
        checkouts:
          type: integer
          title: Checkouts
          description: Windows opened in the range.
        upsold_checkouts:
          type: integer
          title: Upsold Checkouts
          description: Those with an upsell.
        refunded_orders:
          type: integer
          title: Refunded Orders
        charged_back_orders:
          type: integer
          title: Charged Back Orders
        disputes:
          type: integer
          title: Disputes
          description: Orders with a chargeback, won ones included.
        dispute_rate:
          anyOf:
          - type: number
          - type: 'null'
          title: Dispute Rate
          description: Disputes over `unique_orders`. It estimates the card networks' ratio, and reads low.
        tax:
          type: string
          title: Tax
          description: The part of `net_revenue` that is known to be tax.
        shipping:
          type: string
          title: Shipping
        unsplit_revenue:
          type: string
          title: Unsplit Revenue
          description: The revenue whose tax or shipping is not known.
        key:
          anyOf:
          - type: string
          - type: integer
          - type: 'null'
          title: Key
          description: The group's hour or first day, or its value. Null for rows that have none.
        name:
          anyOf:
          - type: string
          - type: 'null'
          title: Name
          description: A product's name.
      type: object
      required:
      - unique_orders
      - initial_sales
      - initial_revenue
      - upsells
      - upsell_revenue
      - explicit_upsells
      - explicit_upsell_revenue
      - inferred_upsells
      - inferred_upsell_revenue
      - rebills
      - rebill_revenue
      - refunds
      - refund_amount
      - chargebacks
      - chargeback_amount
      - unknown
      - unknown_revenue
      - net_revenue
      - take_rate
      - initial_reversals
      - upsell_reversals
      - rebill_reversals
      - other_reversals
      - checkouts
      - upsold_checkouts
      - refunded_orders
      - charged_back_orders
      - disputes
      - dispute_rate
      - tax
      - shipping
      - unsplit_revenue
      - key
      - name
      title: Group
    Health:
      type: string
      enum:
      - failing
      - held
      - stale
      - backfilling
      - ok
      title: Health
      description: Worst first.
    HeldRowReply:
      properties:
        order_id:
          type: string
          title: Order Id
        order_name:
          anyOf:
          - type: string
          - type: 'null'
          title: Order Name
        txn_id:
          type: string
          title: Txn Id
        transaction_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Transaction At
        transaction_class:
          $ref: '#/components/schemas/Class'
        excluded_as:
          anyOf:
          - $ref: '#/components/schemas/Status'
          - type: 'null'
        net_value:
          type: string
          title: Net Value
        currency:
          type: string
          title: Currency
      type: object
      required:
      - order_id
      - order_name
      - txn_id
      - transaction_at
      - transaction_class
      - excluded_as
      - net_value
      - currency
      title: HeldRowReply
    HoldReply:
      properties:
        hold_id:
          type: string
          title: Hold Id
        cause:
          type: string
          title: Cause
        from:
          type: string
          format: date
          title: From
          description: The first day of its records, in the vendor's zone.
        to:
          type: string
          format: date
          title: To
        rows:
          type: integer
          title: Rows
          description: How many rows were held.
        amounts:
          additionalProperties:
            type: string
          type: object
          title: Amounts
          description: Their net revenue, by currency.
        items:
          items:
            $ref: '#/components/schemas/HeldRowReply'
          type: array
          title: Items
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
      type: object
      required:
      - hold_id
      - cause
      - from
      - to
      - rows
      - amounts
      - items
      - next_cursor
      title: HoldReply
    Holdings:
      properties:
        client:
          type: string
          title: Client
        connector:
          type: string
          title: Connector
        rows:
          type: integer
          title: Rows
          description: Excluded ones too.
        net_revenue:
          additionalProperties:
            type: string
          type: object
          title: Net Revenue
          description: By currency.
        figure_days:
          type: integer
          title: Figure Days
          description: Days of ad figures, attribution or the vendor's own reports.
        failures:
          type: integer
          title: Failures
        has_pulled:
          type: boolean
          title: Has Pulled
        summary:
          type: string
          title: Summary
        note:
          type: string
          title: Note
          default: 'The connector, its settings and its secrets stay. Clearing cannot be undone: a sale comes back
            only if it is imported, pulled or sent again.'
      type: object
      required:
      - client
      - connector
      - rows
      - net_revenue
      - figure_days
      - failures
      - has_pulled
      - summary
      title: Holdings
    ImportReply:
      properties:
        id:
          type: string
          title: Id
        kind:
          type: string
          title: Kind
        client:
          type: string
          title: Client
          description: Empty for the deletion of a client.
        connector:
          type: string
          title: Connector
          description: Empty for an erasure or a deletion.
        created_at:
          type: string
          format: date-time
          title: Created At
        status:
          $ref: '#/components/schemas/JobStatus'
        progress:
          $ref: '#/components/schemas/Progress'
        rows_written:
          type: integer
          title: Rows Written
        rows_rejected:
          type: integer
          title: Rows Rejected
        rows_removed:
          type: integer
          title: Rows Removed
          description: The rows that a pull removed, because the vendor no longer has them.
        amounts_removed:
          additionalProperties:
            type: string
          type: object
          title: Amounts Removed
          description: Their net revenue, by currency.
        error:
          anyOf:
          - type: string
          - type: 'null'
          title: Error
        warnings:
          items:
            type: string
          type: array
          title: Warnings
        mapping:
          anyOf:
          - additionalProperties:
              type: string
            type: object
          - type: 'null'
          title: Mapping
          description: The column that an import reads for each field.
        unused_columns:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          title: Unused Columns
        remembered:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          title: Remembered
          description: Options that came from the last file with these headers.
        file_kind:
          anyOf:
          - type: string
          - type: 'null'
          title: File Kind
          description: What an import took its file for.
        formats:
          anyOf:
          - additionalProperties:
              type: string
            type: object
          - type: 'null'
          title: Formats
          description: Of the `file` and of each field, once the file is read.
        currencies:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          title: Currencies
          description: Of an import's sales, once the file is read.
        ad_days:
          anyOf:
          - prefixItems:
            - type: string
              format: date
            - type: string
              format: date
            type: array
            maxItems: 2
            minItems: 2
          - type: 'null'
          title: Ad Days
          description: The first and last day of an import's ad metrics.
        lines:
          anyOf:
          - type: integer
          - type: 'null'
          title: Lines
        lines_skipped:
          anyOf:
          - type: integer
          - type: 'null'
          title: Lines Skipped
          description: Titles, blank rows, totals, and events that carry no money.
        name:
          type: string
          title: Name
          description: The file's.
        is_undone:
          type: boolean
          title: Is Undone
        can_undo:
          type: boolean
          title: Can Undo
      type: object
      required:
      - id
      - kind
      - client
      - connector
      - created_at
      - status
      - progress
      - rows_written
      - rows_rejected
      - rows_removed
      - amounts_removed
      - error
      - warnings
      - mapping
      - unused_columns
      - remembered
      - file_kind
      - formats
      - currencies
      - ad_days
      - lines
      - lines_skipped
      - name
      - is_undone
      - can_undo
      title: ImportReply
    Item:
      properties:
        txn_id:
          type: string
          title: Txn Id
          description: The ledger row that holds it.
        transaction_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Transaction At
        transaction_class:
          $ref: '#/components/schemas/Class'
        product_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Product Id
        product_name:
          anyOf:
          - type: string
          - type: 'null'
          title: Product Name
        quantity:
          anyOf:
          - type: string
          - type: 'null'
          title: Quantity
        amount:
          anyOf:
          - type: string
          - type: 'null'
          title: Amount
          description: For the whole quantity. Negative in a refund.
        coupon:
          anyOf:
          - type: string
          - type: 'null'
          title: Coupon
      type: object
      required:
      - txn_id
      - transaction_at
      - transaction_class
      - product_id
      - product_name
      - quantity
      - amount
      - coupon
      title: Item
    ItemTotals:
      properties:
        quantity:
          anyOf:
          - type: string
          - type: 'null'
          title: Quantity
        amount:
          anyOf:
          - type: string
          - type: 'null'
          title: Amount
      type: object
      required:
      - quantity
      - amount
      title: ItemTotals
    JobReply:
      properties:
        id:
          type: string
          title: Id
        kind:
          type: string
          title: Kind
        client:
          type: string
          title: Client
          description: Empty for the deletion of a client.
        connector:
          type: string
          title: Connector
          description: Empty for an erasure or a deletion.
        created_at:
          type: string
          format: date-time
          title: Created At
        status:
          $ref: '#/components/schemas/JobStatus'
        progress:
          $ref: '#/components/schemas/Progress'
        rows_written:
          type: integer
          title: Rows Written
        rows_rejected:
          type: integer
          title: Rows Rejected
        rows_removed:
          type: integer
          title: Rows Removed
          description: The rows that a pull removed, because the vendor no longer has them.
        amounts_removed:
          additionalProperties:
            type: string
          type: object
          title: Amounts Removed
          description: Their net revenue, by currency.
        error:
          anyOf:
          - type: string
          - type: 'null'
          title: Error
        warnings:
          items:
            type: string
          type: array
          title: Warnings
        mapping:
          anyOf:
          - additionalProperties:
              type: string
            type: object
          - type: 'null'
          title: Mapping
          description: The column that an import reads for each field.
        unused_columns:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          title: Unused Columns
        remembered:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          title: Remembered
          description: Options that came from the last file with these headers.
        file_kind:
          anyOf:
          - type: string
          - type: 'null'
          title: File Kind
          description: What an import took its file for.
        formats:
          anyOf:
          - additionalProperties:
              type: string
            type: object
          - type: 'null'
          title: Formats
          description: Of the `file` and of each field, once the file is read.
        currencies:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          title: Currencies
          description: Of an import's sales, once the file is read.
        ad_days:
          anyOf:
          - prefixItems:
            - type: string
              format: date
            - type: string
              format: date
            type: array
            maxItems: 2
            minItems: 2
          - type: 'null'
          title: Ad Days
          description: The first and last day of an import's ad metrics.
        lines:
          anyOf:
          - type: integer
          - type: 'null'
          title: Lines
        lines_skipped:
          anyOf:
          - type: integer
          - type: 'null'
          title: Lines Skipped
          description: Titles, blank rows, totals, and events that carry no money.
      type: object
      required:
      - id
      - kind
      - client
      - connector
      - created_at
      - status
      - progress
      - rows_written
      - rows_rejected
      - rows_removed
      - amounts_removed
      - error
      - warnings
      - mapping
      - unused_columns
      - remembered
      - file_kind
      - formats
      - currencies
      - ad_days
      - lines
      - lines_skipped
      title: JobReply
    JobStatus:
      type: string
      enum:
      - queued
      - running
      - succeeded
      - failed
      title: JobStatus
    Key:
      properties:
        label:
          type: string
          maxLength: 100
          pattern: ^\P{C}*$
          title: Label
          description: Who or what the key is for.
          default: ''
        kind:
          type: string
          enum:
          - read
          - admin
          title: Kind
          default: read
        client:
          anyOf:
          - type: string
            pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
          - type: 'null'
          title: Client
          description: The one client that it reads. Null for every client.
        id:
          type: string
          title: Id
        created_at:
          type: string
          format: date-time
          title: Created At
        last_used_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Last Used At
          description: To within five minutes.
      additionalProperties: false
      type: object
      required:
      - client
      - id
      - created_at
      - last_used_at
      title: Key
    KeyLabel:
      properties:
        label:
          type: string
          maxLength: 100
          pattern: ^\P{C}*$
          title: Label
          description: Who or what the key is for.
          default: ''
      additionalProperties: false
      type: object
      title: KeyLabel
    KeyRequest:
      properties:
        label:
          type: string
          maxLength: 100
          pattern: ^\P{C}*$
          title: Label
          description: Who or what the key is for.
          default: ''
        kind:
          type: string
          enum:
          - read
          - admin
          title: Kind
          default: read
        client:
          anyOf:
          - type: string
            pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
          - type: 'null'
          title: Client
          description: The one client that it reads. Null for every client.
      additionalProperties: false
      type: object
      required:
      - client
      title: KeyRequest
    LeftOut:
      properties:
        currency:
          type: string
          title: Currency
        vendor_total:
          type: string
          title: Vendor Total
          description: Each total that the vendor stated, once, with reversals negative.
        excluded:
          items:
            $ref: '#/components/schemas/Gap'
          type: array
          title: Excluded
        excluded_total:
          type: string
          title: Excluded Total
        other_days:
          type: string
          title: Other Days
          description: Lines of other days' orders that fall here, less this day's that do not.
        ledger:
          type: string
          title: Ledger
          description: The lifecycle report's net revenue.
        remainder:
          type: string
          title: Remainder
          description: What the vendor's totals hold and no row does.
        unbalanced_orders:
          type: integer
          title: Unbalanced Orders
          description: Orders whose rows miss their total. Their remainders may cancel out.
        explanation:
          type: string
          title: Explanation
        connector:
          type: string
          title: Connector
        reason:
          type: string
          title: Reason
          description: '`other_currency` or `undated`.'
        meaning:
          type: string
          title: Meaning
      type: object
      required:
      - currency
      - vendor_total
      - excluded
      - excluded_total
      - other_days
      - ledger
      - remainder
      - unbalanced_orders
      - explanation
      - connector
      - reason
      - meaning
      title: LeftOut
    Lifecycle:
      properties:
        client:
          type: string
          title: Client
        from:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          title: From
        to:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          title: To
        timezone:
          type: string
          title: Timezone
        currency:
          type: string
          title: Currency
        connectors:
          items:
            type: string
          type: array
          title: Connectors
        refund_basis:
          type: string
          enum:
          - event
          - sale
          title: Refund Basis
        note:
          type: string
          title: Note
          default: Amounts include tax and shipping, and are after discounts.
        totals:
          $ref: '#/components/schemas/Measures'
        rows:
          items:
            $ref: '#/components/schemas/Group'
          type: array
          title: Rows
        other_currencies:
          items:
            $ref: '#/components/schemas/OtherCurrency'
          type: array
          title: Other Currencies
          description: 'Left out of the totals: nothing is converted.'
        warnings:
          items:
            type: string
          type: array
          title: Warnings
      type: object
      required:
      - client
      - from
      - to
      - timezone
      - currency
      - connectors
      - refund_basis
      - totals
      - rows
      - other_currencies
      - warnings
      title: Lifecycle
    ListedClient:
      properties:
        timezone:
          type: string
          title: Timezone
          description: Sets the days of every report. A new client starts with UTC.
        currency:
          type: string
          title: Currency
          description: A new client starts with USD.
        attribution_connector:
          anyOf:
          - type: string
            pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
          - type: 'null'
          title: Attribution Connector
          description: 'Whose attribution is served. Null: HYROS, else Northbeam, else UTM.'
        dispute_threshold:
          type: number
          maximum: 0.5
          exclusiveMinimum: 0.0
          title: Dispute Threshold
          description: The dispute rate that the risk report flags. 0.01 is 1%.
        display_name:
          anyOf:
          - type: string
            maxLength: 100
            minLength: 1
            pattern: ^\P{Cc}*$
          - type: 'null'
          title: Display Name
          description: What pages and notifications call it.
        notify:
          items:
            type: string
            maxLength: 4096
            minLength: 1
          type: array
          maxItems: 10
          title: Notify
          description: Apprise URLs. They replace the stored ones.
        weekly_summary:
          type: boolean
          title: Weekly Summary
          description: Also send last week's figures each Monday.
        connectors:
          patternProperties:
            ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$:
              $ref: '#/components/schemas/ConnectorChanges'
          type: object
          maxProperties: 200
          title: Connectors
      additionalProperties: false
      type: object
      title: ListedClient
    Measures:
      properties:
        unique_orders:
          type: integer
          title: Unique Orders
          description: Distinct orders of each connector, leaving out refunds and chargebacks.
        initial_sales:
          type: integer
          title: Initial Sales
        initial_revenue:
          type: string
          title: Initial Revenue
          description: Initial sales and their components.
        upsells:
          type: integer
          title: Upsells
        upsell_revenue:
          type: string
          title: Upsell Revenue
        explicit_upsells:
          type: integer
          title: Explicit Upsells
          description: Upsells that the vendor marked.
        explicit_upsell_revenue:
          type: string
          title: Explicit Upsell Revenue
        inferred_upsells:
          type: integer
          title: Inferred Upsells
          description: Upsells found by the window.
        inferred_upsell_revenue:
          type: string
          title: Inferred Upsell Revenue
        rebills:
          type: integer
          title: Rebills
        rebill_revenue:
          type: string
          title: Rebill Revenue
        refunds:
          type: integer
          title: Refunds
        refund_amount:
          type: string
          title: Refund Amount
        chargebacks:
          type: integer
          title: Chargebacks
        chargeback_amount:
          type: string
          title: Chargeback Amount
        unknown:
          type: integer
          title: Unknown
        unknown_revenue:
          type: string
          title: Unknown Revenue
          description: Money that moved, without the evidence to classify it. Coverage gives the reasons.
        net_revenue:
          type: string
          title: Net Revenue
        take_rate:
          anyOf:
          - type: number
          - type: 'null'
          title: Take Rate
          description: Of the windows opened in the range, the share with an upsell. Null without windows.
        initial_reversals:
          type: string
          title: Initial Reversals
        upsell_reversals:
          type: string
          title: Upsell Reversals
        rebill_reversals:
          type: string
          title: Rebill Reversals
        other_reversals:
          type: string
          title: Other Reversals
          description: Reversals that name no line, or a line of unknown class.
        checkouts:
          type: integer
          title: Checkouts
          description: Windows opened in the range.
        upsold_checkouts:
          type: integer
          title: Upsold Checkouts
          description: Those with an upsell.
        refunded_orders:
          type: integer
          title: Refunded Orders
        charged_back_orders:
          type: integer
          title: Charged Back Orders
        disputes:
          type: integer
          title: Disputes
          description: Orders with a chargeback, won ones included.
        dispute_rate:
          anyOf:
          - type: number
          - type: 'null'
          title: Dispute Rate
          description: Disputes over `unique_orders`. It estimates the card networks' ratio, and reads low.
        tax:
          type: string
          title: Tax
          description: The part of `net_revenue` that is known to be tax.
        shipping:
          type: string
          title: Shipping
        unsplit_revenue:
          type: string
          title: Unsplit Revenue
          description: The revenue whose tax or shipping is not known.
      type: object
      required:
      - unique_orders
      - initial_sales
      - initial_revenue
      - upsells
      - upsell_revenue
      - explicit_upsells
      - explicit_upsell_revenue
      - inferred_upsells
      - inferred_upsell_revenue
      - rebills
      - rebill_revenue
      - refunds
      - refund_amount
      - chargebacks
      - chargeback_amount
      - unknown
      - unknown_revenue
      - net_revenue
      - take_rate
      - initial_reversals
      - upsell_reversals
      - rebill_reversals
      - other_reversals
      - checkouts
      - upsold_checkouts
      - refunded_orders
      - charged_back_orders
      - disputes
      - dispute_rate
      - tax
      - shipping
      - unsplit_revenue
      title: Measures
    Method:
      type: string
      enum:
      - not_reportable
      - legacy
      - vendor_lifecycle
      - vendor_explicit
      - missing_identity
      - missing_timestamp
      - untrusted_timestamp
      - awaiting_enrichment
      - ambiguous_chronology
      - fixed_24h
      - shared_identity
      title: Method
    MonthRate:
      properties:
        unique_orders:
          type: integer
          title: Unique Orders
        disputes:
          type: integer
          title: Disputes
          description: Orders with a chargeback, won ones included.
        dispute_rate:
          anyOf:
          - type: number
          - type: 'null'
          title: Dispute Rate
        reaches_threshold:
          type: boolean
          title: Reaches Threshold
        month:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          title: Month
          description: Its first day. Null for undated rows.
      type: object
      required:
      - unique_orders
      - disputes
      - dispute_rate
      - reaches_threshold
      - month
      title: MonthRate
    NewKey:
      properties:
        label:
          type: string
          maxLength: 100
          pattern: ^\P{C}*$
          title: Label
          description: Who or what the key is for.
          default: ''
        kind:
          type: string
          enum:
          - read
          - admin
          title: Kind
          default: read
        client:
          anyOf:
          - type: string
            pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
          - type: 'null'
          title: Client
          description: The one client that it reads. Null for every client.
        id:
          type: string
          title: Id
        created_at:
          type: string
          format: date-time
          title: Created At
        last_used_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Last Used At
          description: To within five minutes.
        key:
          type: string
          title: Key
          description: Shown only here.
      additionalProperties: false
      type: object
      required:
      - client
      - id
      - created_at
      - last_used_at
      - key
      title: NewKey
    OfferRow:
      properties:
        offer_views:
          anyOf:
          - type: integer
          - type: 'null'
          title: Offer Views
        accepted_offers:
          anyOf:
          - type: integer
          - type: 'null'
          title: Accepted Offers
        offer_conversion_rate:
          anyOf:
          - type: number
          - type: 'null'
          title: Offer Conversion Rate
          description: Accepted offers over offer views, by Zipify's counts.
        unavailable:
          additionalProperties:
            type: string
          type: object
          title: Unavailable
          description: For each value that is null, why.
        funnel:
          anyOf:
          - type: string
          - type: 'null'
          title: Funnel
        offer:
          anyOf:
          - type: string
          - type: 'null'
          title: Offer
        device:
          anyOf:
          - type: string
          - type: 'null'
          title: Device
      type: object
      required:
      - offer_views
      - accepted_offers
      - offer_conversion_rate
      - unavailable
      title: OfferRow
    OfferTotals:
      properties:
        offer_views:
          anyOf:
          - type: integer
          - type: 'null'
          title: Offer Views
        accepted_offers:
          anyOf:
          - type: integer
          - type: 'null'
          title: Accepted Offers
        offer_conversion_rate:
          anyOf:
          - type: number
          - type: 'null'
          title: Offer Conversion Rate
          description: Accepted offers over offer views, by Zipify's counts.
        unavailable:
          additionalProperties:
            type: string
          type: object
          title: Unavailable
          description: For each value that is null, why.
        take_rate:
          anyOf:
          - type: number
          - type: 'null'
          title: Take Rate
          description: The ledger's, over the days that files cover. If they cover none, over the whole range.
      type: object
      required:
      - offer_views
      - accepted_offers
      - offer_conversion_rate
      - unavailable
      - take_rate
      title: OfferTotals
    Offers:
      properties:
        client:
          type: string
          title: Client
        from:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          title: From
        to:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          title: To
        group_by:
          type: string
          enum:
          - funnel
          - offer
          - device
          title: Group By
        connectors:
          items:
            type: string
          type: array
          title: Connectors
          description: The Zipify connectors whose counts are added up.
        take_rate_connectors:
          items:
            type: string
          type: array
          title: Take Rate Connectors
        covered:
          anyOf:
          - $ref: '#/components/schemas/Covered'
          - type: 'null'
          description: The days that files cover. Null if they cover none.
        note:
          type: string
          title: Note
          default: Offer conversion rate is the share of offer views that were accepted, while take rate is the
            share of checkouts followed by a paid upsell, whether or not the buyer was shown an offer.
        totals:
          $ref: '#/components/schemas/OfferTotals'
        rows:
          items:
            $ref: '#/components/schemas/OfferRow'
          type: array
          title: Rows
          description: Most viewed first.
        rows_unavailable:
          anyOf:
          - type: string
          - type: 'null'
          title: Rows Unavailable
          description: Why there are no rows.
        warnings:
          items:
            type: string
          type: array
          title: Warnings
      type: object
      required:
      - client
      - from
      - to
      - group_by
      - connectors
      - take_rate_connectors
      - covered
      - totals
      - rows
      - rows_unavailable
      - warnings
      title: Offers
    OpenRequest:
      properties:
        id:
          type: string
          title: Id
        connector:
          type: string
          title: Connector
        received_at:
          type: string
          format: date-time
          title: Received At
        text:
          type: string
          title: Text
      type: object
      required:
      - id
      - connector
      - received_at
      - text
      title: OpenRequest
    Order:
      properties:
        connector:
          type: string
          title: Connector
        order_id:
          type: string
          title: Order Id
        order_name:
          anyOf:
          - type: string
          - type: 'null'
          title: Order Name
        currency:
          type: string
          title: Currency
        transaction_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Transaction At
          description: Of its first sale row; without one, of its first refund.
        customer_identity_sha:
          anyOf:
          - type: string
          - type: 'null'
          title: Customer Identity Sha
        has_purchase:
          type: boolean
          title: Has Purchase
          description: False for refunds whose purchase is missing, or in another currency.
        transaction_classes:
          items:
            $ref: '#/components/schemas/Class'
          type: array
          title: Transaction Classes
        duplicate_count:
          type: integer
          title: Duplicate Count
          description: Its position among the purchases with this id. Only 1 is in the reports.
        revenue:
          type: string
          title: Revenue
        refund_amount:
          type: string
          title: Refund Amount
        chargeback_amount:
          type: string
          title: Chargeback Amount
        net_revenue:
          type: string
          title: Net Revenue
        items:
          items:
            $ref: '#/components/schemas/Item'
          type: array
          title: Items
        refunds:
          items:
            $ref: '#/components/schemas/Refund'
          type: array
          title: Refunds
          description: Refunds and chargebacks, oldest first.
        item_totals:
          $ref: '#/components/schemas/ItemTotals'
        refund_item_totals:
          $ref: '#/components/schemas/ItemTotals'
          description: A refund that lists no items counts by its own amount.
        net_item_totals:
          $ref: '#/components/schemas/ItemTotals'
        running_totals:
          anyOf:
          - $ref: '#/components/schemas/RunningTotals'
          - type: 'null'
          description: Null without a customer, a time or a purchase.
      type: object
      required:
      - connector
      - order_id
      - order_name
      - currency
      - transaction_at
      - customer_identity_sha
      - has_purchase
      - transaction_classes
      - duplicate_count
      - revenue
      - refund_amount
      - chargeback_amount
      - net_revenue
      - items
      - refunds
      - item_totals
      - refund_item_totals
      - net_item_totals
      - running_totals
      title: Order
      description: An order in one currency, or one repeat of it.
    Origin:
      properties:
        feed:
          $ref: '#/components/schemas/Feed'
        delivery_id:
          type: string
          title: Delivery Id
          description: A webhook's delivery, or the job of an import or a pull.
        received_at:
          type: string
          format: date-time
          title: Received At
        sentence:
          type: string
          title: Sentence
      type: object
      required:
      - feed
      - delivery_id
      - received_at
      - sentence
      title: Origin
    OtherCredit:
      properties:
        purchases:
          anyOf:
          - type: integer
          - type: number
          - type: 'null'
          title: Purchases
        revenue:
          anyOf:
          - type: string
          - type: 'null'
          title: Revenue
        unavailable:
          additionalProperties:
            type: string
          type: object
          title: Unavailable
          description: For each value that is null, why.
        currency:
          type: string
          title: Currency
      type: object
      required:
      - purchases
      - revenue
      - unavailable
      - currency
      title: OtherCredit
    OtherCurrency:
      properties:
        currency:
          type: string
          title: Currency
        rows:
          type: integer
          title: Rows
        amount:
          type: string
          title: Amount
      type: object
      required:
      - currency
      - rows
      - amount
      title: OtherCurrency
    OtherSpend:
      properties:
        currency:
          type: string
          title: Currency
        spend:
          type: string
          title: Spend
        total_revenue:
          anyOf:
          - type: string
          - type: 'null'
          title: Total Revenue
        crm_revenue:
          anyOf:
          - type: string
          - type: 'null'
          title: Crm Revenue
      type: object
      required:
      - currency
      - spend
      - total_revenue
      - crm_revenue
      title: OtherSpend
    Overlap:
      properties:
        connector:
          type: string
          title: Connector
          description: 'Of the copy: the connector whose name sorts later.'
        order_id:
          type: string
          title: Order Id
        ordered_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Ordered At
        rows:
          type: integer
          title: Rows
        amount:
          type: string
          title: Amount
          description: Of the copy's sale rows in the range.
        currency:
          type: string
          title: Currency
        original_connector:
          type: string
          title: Original Connector
        original_order_id:
          type: string
          title: Original Order Id
        matched_by:
          type: string
          enum:
          - order_id
          - email_and_total
          title: Matched By
      type: object
      required:
      - connector
      - order_id
      - ordered_at
      - rows
      - amount
      - currency
      - original_connector
      - original_order_id
      - matched_by
      title: Overlap
    Page_ClientHealth_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/ClientHealth'
          type: array
          title: Items
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
      type: object
      required:
      - items
      title: Page[ClientHealth]
    Page_ClientReply_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/ClientReply'
          type: array
          title: Items
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
      type: object
      required:
      - items
      title: Page[ClientReply]
    Page_ConnectorReply_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/ConnectorReply'
          type: array
          title: Items
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
      type: object
      required:
      - items
      title: Page[ConnectorReply]
    Page_FailureReply_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/FailureReply'
          type: array
          title: Items
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
      type: object
      required:
      - items
      title: Page[FailureReply]
    Page_ImportReply_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/ImportReply'
          type: array
          title: Items
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
      type: object
      required:
      - items
      title: Page[ImportReply]
    Page_JobReply_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/JobReply'
          type: array
          title: Items
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
      type: object
      required:
      - items
      title: Page[JobReply]
    Page_Key_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Key'
          type: array
          title: Items
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
      type: object
      required:
      - items
      title: Page[Key]
    Page_Lifecycle_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Lifecycle'
          type: array
          title: Items
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
      type: object
      required:
      - items
      title: Page[Lifecycle]
    Page_Order_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Order'
          type: array
          title: Items
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
      type: object
      required:
      - items
      title: Page[Order]
    Page_Overlap_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Overlap'
          type: array
          title: Items
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
      type: object
      required:
      - items
      title: Page[Overlap]
    Page_TestResult_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/TestResult'
          type: array
          title: Items
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
      type: object
      required:
      - items
      title: Page[TestResult]
    Page_Transaction_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Transaction'
          type: array
          title: Items
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
      type: object
      required:
      - items
      title: Page[Transaction]
    Page_VendorReply_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/VendorReply'
          type: array
          title: Items
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
      type: object
      required:
      - items
      title: Page[VendorReply]
    PreviewChange:
      properties:
        change:
          $ref: '#/components/schemas/Effect'
        currency:
          type: string
          title: Currency
        rows:
          type: integer
          title: Rows
        amount:
          type: string
          title: Amount
          description: What net revenue, or ad spend, would move by.
      type: object
      required:
      - change
      - currency
      - rows
      - amount
      title: PreviewChange
    PreviewRejection:
      properties:
        line:
          type: integer
          title: Line
        cause:
          type: string
          title: Cause
      type: object
      required:
      - line
      - cause
      title: PreviewRejection
    PreviewReply:
      properties:
        connector:
          type: string
          title: Connector
        vendor:
          type: string
          title: Vendor
        file_kind:
          type: string
          title: File Kind
        mapping:
          additionalProperties:
            type: string
          type: object
          title: Mapping
        formats:
          additionalProperties:
            type: string
          type: object
          title: Formats
        unused_columns:
          items:
            type: string
          type: array
          title: Unused Columns
        remembered:
          items:
            type: string
          type: array
          title: Remembered
          description: Options that come from the last file with these headers.
        lines:
          type: integer
          title: Lines
        lines_skipped:
          type: integer
          title: Lines Skipped
        records:
          type: integer
          title: Records
        rejected:
          type: integer
          title: Rejected
        totals:
          items:
            $ref: '#/components/schemas/PreviewTotal'
          type: array
          title: Totals
          description: Of the file's own rows.
        changes:
          items:
            $ref: '#/components/schemas/PreviewChange'
          type: array
          title: Changes
          description: To what is stored.
        conflict:
          anyOf:
          - type: string
          - type: 'null'
          title: Conflict
          description: Why the import would stop, and which `absent` lets it go on.
        warnings:
          items:
            type: string
          type: array
          title: Warnings
        first_rows:
          items:
            $ref: '#/components/schemas/PreviewRow'
          type: array
          title: First Rows
        first_rejected:
          items:
            $ref: '#/components/schemas/PreviewRejection'
          type: array
          title: First Rejected
      type: object
      required:
      - connector
      - vendor
      - file_kind
      - mapping
      - formats
      - unused_columns
      - remembered
      - lines
      - lines_skipped
      - records
      - rejected
      - totals
      - changes
      - conflict
      - warnings
      - first_rows
      - first_rejected
      title: PreviewReply
    PreviewRow:
      properties:
        line:
          type: integer
          title: Line
        order_id:
          type: string
          title: Order Id
        transaction_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Transaction At
        transaction_type:
          anyOf:
          - type: string
          - type: 'null'
          title: Transaction Type
        status:
          $ref: '#/components/schemas/Status'
        has_customer:
          type: boolean
          title: Has Customer
        product:
          anyOf:
          - type: string
          - type: 'null'
          title: Product
        net_value:
          type: string
          title: Net Value
        currency:
          type: string
          title: Currency
      type: object
      required:
      - line
      - order_id
      - transaction_at
      - transaction_type
      - status
      - has_customer
      - product
      - net_value
      - currency
      title: PreviewRow
    PreviewTotal:
      properties:
        name:
          type: string
          title: Name
          description: A class, `spend`, or `not_counted` for rows such as declined charges.
        currency:
          type: string
          title: Currency
        rows:
          type: integer
          title: Rows
        amount:
          type: string
          title: Amount
      type: object
      required:
      - name
      - currency
      - rows
      - amount
      title: PreviewTotal
    ProblemDetails:
      properties:
        type:
          default: about:blank
          title: Type
          type: string
        title:
          title: Title
          type: string
        status:
          title: Status
          type: integer
        detail:
          title: Detail
          type: string
        code:
          description: Stable, unlike `detail`. The manual's page on the API lists them.
          title: Code
          type: string
        options:
          default: []
          description: The query parameters that the remedy names, if any.
          items:
            type: string
          title: Options
          type: array
      required:
      - title
      - status
      - detail
      - code
      title: ProblemDetails
      type: object
    Progress:
      properties:
        done:
          type: integer
          title: Done
        total:
          anyOf:
          - type: integer
          - type: 'null'
          title: Total
          description: Lines of an import, days of a pull, orders of a replay, or deliveries.
      type: object
      required:
      - done
      - total
      title: Progress
    PullRequest:
      properties:
        from:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          title: From
          description: The first day of a backfill, in the vendor's zone.
        to:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          title: To
          description: 'Its last day. Default: today.'
      additionalProperties: false
      type: object
      title: PullRequest
    Ready:
      properties:
        status:
          type: string
          const: ok
          title: Status
          default: ok
        redis:
          type: string
          enum:
          - ok
          - unavailable
          - unused
          title: Redis
          description: While it is unavailable, webhooks are still stored, and jobs wait for it.
      type: object
      required:
      - redis
      title: Ready
    RebillCycle:
      properties:
        cycle:
          type: integer
          title: Cycle
        due:
          type: integer
          title: Due
          description: Customers who reached the cycle before, at least `cycle_days` before history ends.
        billed:
          type: integer
          title: Billed
          description: Those of them who reached this one.
        rate:
          anyOf:
          - type: number
          - type: 'null'
          title: Rate
      type: object
      required:
      - cycle
      - due
      - billed
      - rate
      title: RebillCycle
    Receipt:
      properties:
        stored:
          type: boolean
          title: Stored
          description: False for a topic that carries no money.
      type: object
      required:
      - stored
      title: Receipt
    Reconciliation:
      properties:
        client:
          type: string
          title: Client
        from:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          title: From
        to:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          title: To
        timezone:
          type: string
          title: Timezone
        currency:
          type: string
          title: Currency
        connectors:
          items:
            type: string
          type: array
          title: Connectors
        note:
          type: string
          title: Note
          default: Order totals came with the orders, so they cannot show one that never arrived. Only a vendor's
            own report is independent of the ledger. Amounts include tax and shipping.
        totals:
          $ref: '#/components/schemas/Balance'
        by_connector:
          items:
            $ref: '#/components/schemas/ConnectorBalance'
          type: array
          title: By Connector
        rows:
          items:
            $ref: '#/components/schemas/DayBalance'
          type: array
          title: Rows
        left_out:
          items:
            $ref: '#/components/schemas/LeftOut'
          type: array
          title: Left Out
          description: In neither the rows nor the totals.
        vendor_summaries:
          items:
            $ref: '#/components/schemas/VendorSummary'
          type: array
          title: Vendor Summaries
        warnings:
          items:
            type: string
          type: array
          title: Warnings
      type: object
      required:
      - client
      - from
      - to
      - timezone
      - currency
      - connectors
      - totals
      - by_connector
      - rows
      - left_out
      - vendor_summaries
      - warnings
      title: Reconciliation
    Refund:
      properties:
        record_id:
          type: string
          title: Record Id
        kind:
          type: string
          enum:
          - refund
          - chargeback
          title: Kind
        transaction_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Transaction At
        amount:
          type: string
          title: Amount
        items:
          items:
            $ref: '#/components/schemas/Item'
          type: array
          title: Items
      type: object
      required:
      - record_id
      - kind
      - transaction_at
      - amount
      - items
      title: Refund
    ReplayRequest:
      properties:
        full:
          type: boolean
          title: Full
          description: Every customer, not only those of the last 400 days.
          default: false
        customer:
          anyOf:
          - type: string
            pattern: ^[0-9a-f]{64}$
          - type: 'null'
          title: Customer
          description: One `customer_identity_sha`.
      additionalProperties: false
      type: object
      title: ReplayRequest
    Revenues:
      properties:
        spend:
          anyOf:
          - type: string
          - type: 'null'
          title: Spend
        total_revenue:
          anyOf:
          - type: string
          - type: 'null'
          title: Total Revenue
          description: What the ad platforms claim.
        total_purchases:
          anyOf:
          - type: integer
          - type: number
          - type: 'null'
          title: Total Purchases
        total_roas:
          anyOf:
          - type: number
          - type: 'null'
          title: Total Roas
        crm_revenue:
          anyOf:
          - type: string
          - type: 'null'
          title: Crm Revenue
          description: What the attribution stream credits to the paid hierarchy.
        crm_purchases:
          anyOf:
          - type: integer
          - type: number
          - type: 'null'
          title: Crm Purchases
        crm_roas:
          anyOf:
          - type: number
          - type: 'null'
          title: Crm Roas
        commerce_initial_revenue:
          anyOf:
          - type: string
          - type: 'null'
          title: Commerce Initial Revenue
          description: What the ledger took, from every channel.
        commerce_upsell_revenue:
          anyOf:
          - type: string
          - type: 'null'
          title: Commerce Upsell Revenue
        commerce_roas:
          anyOf:
          - type: number
          - type: 'null'
          title: Commerce Roas
          description: Initial and upsell revenue together, over spend.
        unavailable:
          additionalProperties:
            type: string
          type: object
          title: Unavailable
          description: For each value that is null, why.
      type: object
      required:
      - spend
      - total_revenue
      - total_purchases
      - total_roas
      - crm_revenue
      - crm_purchases
      - crm_roas
      - commerce_initial_revenue
      - commerce_upsell_revenue
      - commerce_roas
      - unavailable
      title: Revenues
    Risk:
      properties:
        client:
          type: string
          title: Client
        from:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          title: From
        to:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          title: To
        timezone:
          type: string
          title: Timezone
        currency:
          type: string
          title: Currency
        connectors:
          items:
            type: string
          type: array
          title: Connectors
        threshold:
          type: number
          title: Threshold
          description: The client's `dispute_threshold`.
        note:
          type: string
          title: Note
          default: This is an estimate, and it reads low. The card networks also count fraud reports and disputes
            that no connector sends, and they count only card payments, for each merchant account.
        totals:
          $ref: '#/components/schemas/DisputeRate'
        months:
          items:
            $ref: '#/components/schemas/MonthRate'
          type: array
          title: Months
        rows:
          items:
            $ref: '#/components/schemas/BrandRate'
          type: array
          title: Rows
          description: By month, and then with the most orders first.
        warnings:
          items:
            type: string
          type: array
          title: Warnings
      type: object
      required:
      - client
      - from
      - to
      - timezone
      - currency
      - connectors
      - threshold
      - totals
      - months
      - rows
      - warnings
      title: Risk
    Role:
      type: string
      enum:
      - revenue
      - evidence
      title: Role
    RunningTotals:
      properties:
        transactions:
          type: integer
          title: Transactions
        revenue:
          type: string
          title: Revenue
          description: In this entry's currency alone.
        quantity:
          anyOf:
          - type: string
          - type: 'null'
          title: Quantity
        seconds_since_previous_purchase:
          anyOf:
          - type: integer
          - type: 'null'
          title: Seconds Since Previous Purchase
        seconds_to_next_purchase:
          anyOf:
          - type: integer
          - type: 'null'
          title: Seconds To Next Purchase
      type: object
      required:
      - transactions
      - revenue
      - quantity
      - seconds_since_previous_purchase
      - seconds_to_next_purchase
      title: RunningTotals
      description: The customer's purchases through this connector, up to and including this one. Refunds lower
        nothing.
    SettingChange:
      properties:
        field:
          type: string
          title: Field
        before:
          title: Before
          description: Null if unset. A secret is only ever `(secret)`.
        after:
          title: After
      type: object
      required:
      - field
      - before
      - after
      title: SettingChange
    Status:
      type: string
      enum:
      - paid
      - test
      - declined
      - pending
      - voided
      - mirrored
      - duplicate
      - unrecognized
      - gift_card
      - withdrawn
      title: Status
    Stream:
      properties:
        kind:
          type: string
          enum:
          - direct
          - utm
          title: Kind
        connectors:
          items:
            type: string
          type: array
          title: Connectors
        label:
          anyOf:
          - type: string
          - type: 'null'
          title: Label
          description: '`attribution-only` for a vendor that gives credit and has no sales.'
        reason:
          type: string
          title: Reason
        model:
          type: string
          title: Model
        mode:
          anyOf:
          - type: string
          - type: 'null'
          title: Mode
        as_of:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: As Of
          description: When it was last read from the vendor. Null if it never was.
        age_seconds:
          anyOf:
          - type: integer
          - type: 'null'
          title: Age Seconds
        cause:
          anyOf:
          - type: string
          - type: 'null'
          title: Cause
          description: Why a direct stream has no figures, or none newer.
      type: object
      required:
      - kind
      - connectors
      - reason
      - model
      - as_of
      - age_seconds
      title: Stream
    SubscriptionRequest:
      properties:
        url:
          anyOf:
          - type: string
            maxLength: 2083
            minLength: 1
            format: uri
          - type: 'null'
          title: Url
          description: 'Where the vendor can reach this service. Default: its public URL.'
      additionalProperties: false
      type: object
      title: SubscriptionRequest
    Subscriptions:
      properties:
        webhook_url:
          type: string
          title: Webhook Url
        topics:
          items:
            type: string
          type: array
          title: Topics
      type: object
      required:
      - webhook_url
      - topics
      title: Subscriptions
    SummaryDay:
      properties:
        day:
          type: string
          format: date
          title: Day
        figures:
          items:
            $ref: '#/components/schemas/Comparison'
          type: array
          title: Figures
        sales_tax:
          anyOf:
          - type: string
          - type: 'null'
          title: Sales Tax
          description: As the vendor reports it.
        read_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Read At
        agrees:
          type: boolean
          title: Agrees
        explanation:
          type: string
          title: Explanation
      type: object
      required:
      - day
      - figures
      - sales_tax
      - read_at
      - agrees
      - explanation
      title: SummaryDay
    TestResult:
      properties:
        service:
          type: string
          title: Service
        sent:
          type: boolean
          title: Sent
      type: object
      required:
      - service
      - sent
      title: TestResult
    Timeline:
      properties:
        customer_identity_sha:
          anyOf:
          - type: string
          - type: 'null'
          title: Customer Identity Sha
          description: Null for the rows that have no customer.
        windows:
          items:
            $ref: '#/components/schemas/Window'
          type: array
          title: Windows
        rows:
          items:
            $ref: '#/components/schemas/ExplainedRow'
          type: array
          title: Rows
          description: In time order, undated ones last.
      type: object
      required:
      - customer_identity_sha
      - windows
      - rows
      title: Timeline
    Totals:
      properties:
        then:
          $ref: '#/components/schemas/Measures'
        now:
          $ref: '#/components/schemas/Measures'
        difference:
          $ref: '#/components/schemas/Measures'
      type: object
      required:
      - then
      - now
      - difference
      title: Totals
    Transaction:
      properties:
        client:
          type: string
          title: Client
        connector:
          type: string
          title: Connector
        order_id:
          type: string
          title: Order Id
        txn_id:
          type: string
          title: Txn Id
        order_name:
          anyOf:
          - type: string
          - type: 'null'
          title: Order Name
        record_id:
          type: string
          title: Record Id
        feed:
          $ref: '#/components/schemas/Feed'
        delivery_id:
          type: string
          title: Delivery Id
        received_at:
          type: string
          format: date-time
          title: Received At
        triggered_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Triggered At
        source_updated_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Source Updated At
        listed_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Listed At
        detail:
          $ref: '#/components/schemas/Detail'
        transaction_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Transaction At
        transaction_timestamp_source:
          anyOf:
          - type: string
          - type: 'null'
          title: Transaction Timestamp Source
        transaction_timestamp_trust:
          anyOf:
          - $ref: '#/components/schemas/Trust'
          - type: 'null'
        customer_identity_sha:
          anyOf:
          - type: string
          - type: 'null'
          title: Customer Identity Sha
        customer_identity_source:
          anyOf:
          - type: string
          - type: 'null'
          title: Customer Identity Source
        email_sha:
          anyOf:
          - type: string
          - type: 'null'
          title: Email Sha
        transaction_type:
          anyOf:
          - type: string
          - type: 'null'
          title: Transaction Type
        status:
          $ref: '#/components/schemas/Status'
        is_refund:
          type: boolean
          title: Is Refund
        is_chargeback:
          type: boolean
          title: Is Chargeback
        is_rebill:
          type: boolean
          title: Is Rebill
        is_legacy:
          type: boolean
          title: Is Legacy
        explicit_class:
          anyOf:
          - $ref: '#/components/schemas/Class'
          - type: 'null'
        awaiting_enrichment:
          type: boolean
          title: Awaiting Enrichment
        is_void:
          type: boolean
          title: Is Void
        gap:
          anyOf:
          - type: string
          - type: 'null'
          title: Gap
        parent_order_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Parent Order Id
        parent_txn_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Parent Txn Id
        line_position:
          type: integer
          title: Line Position
        net_value:
          type: string
          title: Net Value
        currency:
          type: string
          title: Currency
        order_total:
          anyOf:
          - type: string
          - type: 'null'
          title: Order Total
        product_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Product Id
        product_name:
          anyOf:
          - type: string
          - type: 'null'
          title: Product Name
        quantity:
          anyOf:
          - type: string
          - type: 'null'
          title: Quantity
        utm_source:
          anyOf:
          - type: string
          - type: 'null'
          title: Utm Source
        utm_medium:
          anyOf:
          - type: string
          - type: 'null'
          title: Utm Medium
        utm_campaign:
          anyOf:
          - type: string
          - type: 'null'
          title: Utm Campaign
        utm_content:
          anyOf:
          - type: string
          - type: 'null'
          title: Utm Content
        utm_term:
          anyOf:
          - type: string
          - type: 'null'
          title: Utm Term
        attribution_eligible:
          type: boolean
          title: Attribution Eligible
        source_payload:
          additionalProperties: true
          type: object
          title: Source Payload
        tax:
          anyOf:
          - type: string
          - type: 'null'
          title: Tax
        shipping:
          anyOf:
          - type: string
          - type: 'null'
          title: Shipping
        funnel:
          anyOf:
          - type: string
          - type: 'null'
          title: Funnel
        affiliate:
          anyOf:
          - type: string
          - type: 'null'
          title: Affiliate
        coupon:
          anyOf:
          - type: string
          - type: 'null'
          title: Coupon
        country:
          anyOf:
          - type: string
          - type: 'null'
          title: Country
        card_brand:
          anyOf:
          - type: string
          - type: 'null'
          title: Card Brand
        billing_cycle:
          anyOf:
          - type: integer
          - type: 'null'
          title: Billing Cycle
        transaction_class:
          $ref: '#/components/schemas/Class'
        classification_method:
          anyOf:
          - $ref: '#/components/schemas/Method'
          - type: 'null'
        classification_confidence:
          type: number
          title: Classification Confidence
        classification_version:
          type: integer
          title: Classification Version
        excluded_as:
          anyOf:
          - $ref: '#/components/schemas/Status'
          - type: 'null'
        initial_transaction_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Initial Transaction Id
        initial_order_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Initial Order Id
        window_started_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Window Started At
        window_has_upsell:
          type: boolean
          title: Window Has Upsell
        upsell_sequence:
          anyOf:
          - type: integer
          - type: 'null'
          title: Upsell Sequence
        sale_order_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Sale Order Id
        sale_txn_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Sale Txn Id
        sale_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Sale At
        sale_class:
          anyOf:
          - $ref: '#/components/schemas/Class'
          - type: 'null'
        sale_product:
          anyOf:
          - type: string
          - type: 'null'
          title: Sale Product
        has_shared_identity:
          type: boolean
          title: Has Shared Identity
        checkout_order_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Checkout Order Id
        checkout_txn_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Checkout Txn Id
        checkout_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Checkout At
      type: object
      required:
      - client
      - connector
      - order_id
      - txn_id
      - order_name
      - record_id
      - feed
      - delivery_id
      - received_at
      - triggered_at
      - source_updated_at
      - listed_at
      - detail
      - transaction_at
      - transaction_timestamp_source
      - transaction_timestamp_trust
      - customer_identity_sha
      - customer_identity_source
      - email_sha
      - transaction_type
      - status
      - is_refund
      - is_chargeback
      - is_rebill
      - is_legacy
      - explicit_class
      - awaiting_enrichment
      - is_void
      - gap
      - parent_order_id
      - parent_txn_id
      - line_position
      - net_value
      - currency
      - order_total
      - product_id
      - product_name
      - quantity
      - utm_source
      - utm_medium
      - utm_campaign
      - utm_content
      - utm_term
      - attribution_eligible
      - source_payload
      - tax
      - shipping
      - funnel
      - affiliate
      - coupon
      - country
      - card_brand
      - billing_cycle
      - transaction_class
      - classification_method
      - classification_confidence
      - classification_version
      - excluded_as
      - initial_transaction_id
      - initial_order_id
      - window_started_at
      - window_has_upsell
      - upsell_sequence
      - sale_order_id
      - sale_txn_id
      - sale_at
      - sale_class
      - sale_product
      - has_shared_identity
      - checkout_order_id
      - checkout_txn_id
      - checkout_at
      title: Transaction
      description: A ledger row.
    Trust:
      type: string
      enum:
      - exact
      - inferred
      - untrusted
      title: Trust
    UnbalancedOrder:
      properties:
        order_id:
          type: string
          title: Order Id
        order_name:
          anyOf:
          - type: string
          - type: 'null'
          title: Order Name
        vendor_total:
          type: string
          title: Vendor Total
        rows_total:
          type: string
          title: Rows Total
          description: Of its rows of any day, excluded ones too.
        remainder:
          type: string
          title: Remainder
      type: object
      required:
      - order_id
      - order_name
      - vendor_total
      - rows_total
      - remainder
      title: UnbalancedOrder
    UpsellPath:
      properties:
        product:
          anyOf:
          - type: string
          - type: 'null'
          title: Product
          description: The front-end product.
        product_name:
          anyOf:
          - type: string
          - type: 'null'
          title: Product Name
        product_checkouts:
          type: integer
          title: Product Checkouts
          description: All of that product's checkouts, upsold or not.
        step:
          type: integer
          title: Step
          description: 1 for a checkout's first upsell.
        upsell_product:
          anyOf:
          - type: string
          - type: 'null'
          title: Upsell Product
        upsell_product_name:
          anyOf:
          - type: string
          - type: 'null'
          title: Upsell Product Name
        checkouts:
          type: integer
          title: Checkouts
        share:
          anyOf:
          - type: number
          - type: 'null'
          title: Share
          description: '`checkouts` over `product_checkouts`.'
        revenue:
          type: string
          title: Revenue
        reversals:
          type: string
          title: Reversals
          description: The refunds and chargebacks that name these upsell lines.
      type: object
      required:
      - product
      - product_name
      - product_checkouts
      - step
      - upsell_product
      - upsell_product_name
      - checkouts
      - share
      - revenue
      - reversals
      title: UpsellPath
    UpsellPaths:
      properties:
        client:
          type: string
          title: Client
        from:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          title: From
        to:
          anyOf:
          - type: string
            format: date
          - type: 'null'
          title: To
        timezone:
          type: string
          title: Timezone
        currency:
          type: string
          title: Currency
        connectors:
          items:
            type: string
          type: array
          title: Connectors
        groups:
          type: integer
          title: Groups
          description: How many rows there are, on all pages.
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
        warnings:
          items:
            type: string
          type: array
          title: Warnings
        rows:
          items:
            $ref: '#/components/schemas/UpsellPath'
          type: array
          title: Rows
          description: The product with the most checkouts first, and then by step.
      type: object
      required:
      - client
      - from
      - to
      - timezone
      - currency
      - connectors
      - groups
      - warnings
      - rows
      title: UpsellPaths
    ValueAtAge:
      properties:
        days:
          type: integer
          title: Days
        customers:
          type: integer
          title: Customers
          description: Those who were acquired at least this many days before history ends.
        revenue:
          anyOf:
          - type: string
          - type: 'null'
          title: Revenue
          description: Theirs, up to that age and after reversals. Null without customers.
        per_customer:
          anyOf:
          - type: string
          - type: 'null'
          title: Per Customer
        repeat_customers:
          anyOf:
          - type: integer
          - type: 'null'
          title: Repeat Customers
          description: Those who had bought again on a later day, upsells aside.
        repeat_share:
          anyOf:
          - type: number
          - type: 'null'
          title: Repeat Share
      type: object
      required:
      - days
      - customers
      - revenue
      - per_customer
      - repeat_customers
      - repeat_share
      title: ValueAtAge
    VendorReply:
      properties:
        name:
          type: string
          title: Name
        title:
          type: string
          title: Title
        kind:
          type: string
          enum:
          - cart
          - tracker
          - metrics
          title: Kind
          description: A vendor of metrics alone has no sales.
        feeds:
          items:
            type: string
            enum:
            - webhook
            - pull
            - import
          type: array
          title: Feeds
        steps:
          items:
            type: string
          type: array
          title: Steps
          description: What to do at the vendor, in order.
        credentials:
          items:
            type: string
          type: array
          title: Credentials
          description: The names of those that it takes. Each is text.
        required_credentials:
          anyOf:
          - type: string
          - type: 'null'
          title: Required Credentials
          description: Which of them a pull needs, in words.
        options:
          additionalProperties: true
          type: object
          title: Options
          description: The JSON Schema of a connector's `options`.
        timezone:
          anyOf:
          - type: string
          - type: 'null'
          title: Timezone
          description: Of its times without an offset, unless a connector sets another.
        subscribes:
          type: boolean
          title: Subscribes
          description: Whether its webhooks can be registered through its API.
      type: object
      required:
      - name
      - title
      - kind
      - feeds
      - steps
      - credentials
      - required_credentials
      - options
      - timezone
      - subscribes
      title: VendorReply
    VendorSummary:
      properties:
        connector:
          type: string
          title: Connector
        timezone:
          type: string
          title: Timezone
          description: The vendor's, whose days these are.
        days:
          items:
            $ref: '#/components/schemas/SummaryDay'
          type: array
          title: Days
        explanation:
          type: string
          title: Explanation
      type: object
      required:
      - connector
      - timezone
      - days
      - explanation
      title: VendorSummary
    Window:
      properties:
        started_at:
          type: string
          format: date-time
          title: Started At
        ends_at:
          type: string
          format: date-time
          title: Ends At
          description: The last instant that it covers.
        initial_order_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Initial Order Id
        initial_transaction_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Initial Transaction Id
      type: object
      required:
      - started_at
      - ends_at
      - initial_order_id
      - initial_transaction_id
      title: Window
  securitySchemes:
    HTTPBearer:
      type: http
      description: An admin key, or a read key.
      scheme: bearer
