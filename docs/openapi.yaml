openapi: 3.1.0
info:
  title: jobfit
  version: '1'
  description: |
    Figures are in base units, named in the key. Times are Unix seconds, and null is unknown. Keys and routes may be added, but none
    changes its meaning. docs/reference/json.md says what each key means, and docs/security.md who sees what.
    x-roles lists the roles that a route admits. A list parameter is given by repeating it.
    With a session or a proxy, a request other than GET needs the header Jobfit-Request: 1, and one from another site gets 403.
security: [{token: []}, {munge: []}, {session: []}, {proxy: []}]

x-types:
  - &int {type: integer}
  - &real {type: number}
  - &text {type: string}
  - &flag {type: boolean}
  - &int_or_null {type: [integer, 'null']}
  - &real_or_null {type: [number, 'null']}
  - &text_or_null {type: [string, 'null']}
  - &texts {type: array, items: *text}
  - &values {type: array, items: *real_or_null}
  - &amounts {type: object, additionalProperties: *real}
x-parameters:
  - &id {name: id, in: path, required: true, schema: *text}
  - &cluster {name: cluster, in: query, schema: *texts, description: "Any of these"}
  - &user {name: user, in: query, schema: *texts}
  - &account {name: account, in: query, schema: *texts}
  - &partition {name: partition, in: query, schema: *texts}
  - &name {name: name, in: query, schema: *texts, description: "A name, a kind's name, or a pattern with *"}
  - &search {name: search, in: query, schema: *text,
             description: "Up to 16 words, each part of the name, user, account or partition; or the id of a job or an array"}
  - &state {name: state, in: query, schema: *texts, description: "Slurm's states"}
  - &since {name: since, in: query, schema: *int, description: "Submitted from then"}
  - &until {name: until, in: query, schema: *int, description: "Before then"}
  - &currency {name: currency, in: query, schema: *text}
  - &cpu_price {name: cpu_price, in: query, schema: *real, description: "Of a core-hour"}
  - &memory_price {name: memory_price, in: query, schema: *real, description: "Of a GB-hour"}
  - &gpu_price {name: gpu_price, in: query, schema: *real, description: "Of a GPU-hour"}
  - &risk {name: risk, in: query, schema: *real, description: "From 0.0001 to 0.5"}
  - &limit {name: limit, in: query, schema: *int, description: "Entries of a page, at most 10,000; 0 is that many"}
  - &after {name: after, in: query, schema: *int, description: "Only what came after this cursor or number"}
  - &submit {name: submit, in: query, schema: *int, description: "The attempt that was submitted then (default the last)"}
  - &queue {name: queue, in: query, schema: *text, description: "The partition that an engine's jobs go to"}
  - &qos {name: qos, in: query, schema: *text, description: "Their QoS"}
  - &slurm_account {name: slurm_account, in: query, schema: *text, description: "Their account"}
  - &profile {name: profile, in: query, schema: *text, description: "A profile's id (default the first)"}
x-refusal: &refusal
  description: |
    400 a bad request, 401 no identity, 403 not for this caller, 404 no such thing that the caller may see, 413 too large,
    429 too many requests, 503 overloaded. The last two have Retry-After.
  content: {application/json: {schema: {$ref: '#/components/schemas/Error'}}}

paths:
  /healthz:
    get:
      summary: "Whether the store can be read, and has no later schema than this server's."
      security: []
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/Health'}}}}
        default: *refusal
  /metrics:
    get:
      summary: "The server's own metrics, for Prometheus"
      x-roles: [admin, feed]
      responses:
        '200': {description: Done, content: {text/plain: {}}}
        default: *refusal
  /api/v1/openapi.yaml:
    get:
      summary: "This file"
      x-roles: [user, coordinator, admin, agent, feed]
      responses:
        '200': {description: Done, content: {application/yaml: {}}}
        default: *refusal
  /api/v1/me:
    get:
      summary: "Who the server takes the caller for"
      x-roles: [user, coordinator, admin, agent, feed]
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/Caller'}}}}
        default: *refusal
  /api/v1/logins:
    post:
      summary: "A code that logs a browser in as the caller, once, within 5 minutes. Not for a session or a proxy's user."
      x-roles: [user, coordinator, admin]
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/Login'}}}}
        default: *refusal
  /api/v1/session:
    post:
      summary: "Trades a code for a session's cookie. It needs the header Jobfit-Request: 1. A used or expired code gets 401."
      security: []
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/LoginCode'}}}}
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/Caller'}}}}
        default: *refusal
    delete:
      summary: "Ends the caller's session, if that is their proof"
      x-roles: [user, coordinator, admin]
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/Done'}}}}
        default: *refusal
  /api/v1/jobs:
    get:
      summary: "Jobs with their efficiencies, 100 a page by default"
      x-roles: [user, coordinator, admin]
      parameters: [
        *cluster, *user, *account, *partition, *name, *search, *state, *since, *until, *currency, *cpu_price, *memory_price, *gpu_price,
        *limit,
        {name: sort, in: query, schema: {enum: [submit, waste, elapsed, cpus, memory, gpus, cpu_efficiency, mem_efficiency,
                                                gpu_efficiency, name, user, account, state]}},
        {name: order, in: query, schema: {enum: [desc, asc]}, description: "Unknown comes last either way"},
        {name: fold, in: query, schema: *flag, description: "An array is one entry (default)"},
        {name: cursor, in: query, schema: *text, description: "The last page's next cursor"}]
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/Jobs'}}}}
        default: *refusal
  /api/v1/jobs/{id}:
    get:
      summary: "Every attempt, element or component of a job, oldest first"
      x-roles: [user, coordinator, admin]
      parameters: [*id, *cluster, *currency, *cpu_price, *memory_price, *gpu_price]
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/Jobs'}}}}
        default: *refusal
  /api/v1/jobs/{id}/series:
    get:
      summary: "The timeline of a job's last attempt, by node"
      x-roles: [user, coordinator, admin]
      parameters: [
        *id, *submit, *cluster, *until,
        {name: node, in: query, schema: *texts},
        {name: points, in: query, schema: *int, description: "The most for each node"},
        {name: from, in: query, schema: *int}]
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/Series'}}}}
        default: *refusal
  /api/v1/jobs/{id}/findings:
    get:
      summary: "What is wrong with a job's last attempt, the costliest first"
      x-roles: [user, coordinator, admin]
      parameters: [*id, *submit, *cluster, *currency, *cpu_price, *memory_price, *gpu_price, *risk]
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/Findings'}}}}
        default: *refusal
  /api/v1/jobs/{id}/phases:
    get:
      summary: "The phases of a job's last attempt, and the pipes of its stored script"
      x-roles: [user, coordinator, admin]
      parameters: [*id, *submit, *cluster]
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/Phases'}}}}
        default: *refusal
  /api/v1/jobs/{id}/split:
    post:
      summary: "The chain of smaller jobs that fits a job's phases, or why there is none. It changes nothing."
      x-roles: [user, coordinator, admin]
      parameters: [*id, *cluster, *currency, *cpu_price, *memory_price, *gpu_price]
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Outline'}}}}
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/Chain'}}}}
        default: *refusal
  /api/v1/jobs/{id}/gpu_flags:
    get:
      summary: "The flags that a job's GPUs had while it ran; with no series of them, those of its nodes' GPUs"
      x-roles: [user, coordinator, admin]
      parameters: [*id, *cluster]
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/JobGpuFlags'}}}}
        default: *refusal
  /api/v1/jobs/{id}/cause:
    put:
      summary: "Records why a job's last attempt failed. For its owner or an admin."
      x-roles: [user, coordinator, admin]
      parameters: [*id, *cluster]
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Cause'}}}}
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/Done'}}}}
        default: *refusal
  /api/v1/jobs/{id}/profiles:
    put:
      summary: "Keeps one rank's profile with the attempt that ran then. For the job's owner or an admin, as are the three below."
      x-roles: [user, coordinator, admin]
      parameters: [*id]
      requestBody: {required: true, content: {application/vnd.jobfit.profile: {}}}
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/ProfileKept'}}}}
        default: *refusal
    get:
      summary: "The profiles of a job's last attempt, with the stretches of the first 16. docs/reference/json.md has the keys."
      x-roles: [user, coordinator, admin]
      parameters: [
        *id, *submit, *cluster,
        {name: rank, in: query, schema: {type: array, items: *int}, description: "Give the stretches of these. One that has no profile is refused."},
        {name: hangs, in: query, schema: *flag, description: "The job is known to hang: compare its ranks though they move"}]
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/Profiles'}}}}
        default: *refusal
  /api/v1/jobs/{id}/profiles/flame:
    get:
      summary: "One profile's flame graph, for a span of time"
      x-roles: [user, coordinator, admin]
      parameters: [*id, *submit, *cluster, *profile, {name: from, in: query, schema: *real}, {name: until, in: query, schema: *real}]
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/Flame'}}}}
        default: *refusal
  /api/v1/jobs/{id}/profiles/data:
    get:
      summary: "One profile, as it is stored"
      x-roles: [user, coordinator, admin]
      parameters: [*id, *submit, *cluster, *profile]
      responses:
        '200': {description: Done, content: {application/vnd.jobfit.profile: {}}}
        default: *refusal
  /api/v1/export:
    get:
      summary: "Jobs CSV. The headers Jobfit-Jobs and Jobfit-Next-Cursor give the count and the next page."
      x-roles: [user, coordinator, admin]
      parameters: [
        *cluster, *user, *account, *partition, *name, *search, *state, *since, *until, *limit,
        {name: cursor, in: query, schema: *int}]
      responses:
        '200': {description: Done, content: {text/csv: {}}}
        default: *refusal
  /api/v1/report:
    get:
      summary: "Where allocations go to waste"
      x-roles: [user, coordinator, admin]
      parameters: [
        *cluster, *user, *account, *partition, *name, *search, *state, *since, *until, *currency, *cpu_price, *memory_price, *gpu_price,
        *risk,
        {name: by, in: query, schema: {enum: [user, account, partition, name, week]}},
        {name: top, in: query, schema: *int, description: "Kinds of job (default 5)"},
        {name: limit, in: query, schema: *int, description: "Groups (default all)"},
        {name: timezone, in: query, schema: *text, description: "For weeks"}]
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/Report'}}}}
        default: *refusal
  /api/v1/usage:
    get:
      summary: "Allocated against used over time. docs/reference/json.md has the keys of this and the next three."
      x-roles: [user, coordinator, admin]
      parameters: [
        *cluster, *user, *account, *partition, *name, *search, *state, *until,
        {name: since, in: query, schema: *int, description: "What ran from then, whenever it was submitted"},
        {name: points, in: query, schema: *int, description: "The most steps, up to 1,000 (default 120)"},
        {name: timezone, in: query, schema: *text, description: "Whose days and weeks the steps follow"}]
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/UsageOverTime'}}}}
        default: *refusal
  /api/v1/model:
    get:
      summary: "Promised against real kill rate, error and savings over time"
      x-roles: [user, coordinator, admin]
      parameters: [
        *currency, *cpu_price, *memory_price, *gpu_price,
        {name: timezone, in: query, schema: *text, description: "Whose days and weeks the steps follow"}]
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/ModelScores'}}}}
        default: *refusal
  /api/v1/nodes:
    get:
      summary: "The nodes and their GPUs now. Users and coordinators get only those that run jobs that they may see."
      x-roles: [user, coordinator, admin, feed]
      parameters: [*cluster]
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/LiveNodes'}}}}
        default: *refusal
  /api/v1/nodes/{id}:
    get:
      summary: "One node now, by its name, with its jobs"
      x-roles: [user, coordinator, admin, feed]
      parameters: [*id, *cluster]
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/LiveNodeJobs'}}}}
        default: *refusal
  /api/v1/digest:
    get:
      summary: "Each user's costliest findings, by default of the last week. docs/reference/json.md has the keys."
      x-roles: [user, coordinator, admin]
      parameters: [
        *cluster, *user, *account, *partition, *name, *search, *state, *since, *until, *currency, *cpu_price, *memory_price, *gpu_price,
        *risk, {name: min_cost, in: query, schema: *real, description: "Leave out users whose findings cost less in all"}]
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/Digest'}}}}
        default: *refusal
  /api/v1/digest/claims:
    post:
      summary: "Gives those of the topics that the recipient has not been told lately, and marks them as told"
      x-roles: [admin]
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/NewClaim'}}}}
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/Claim'}}}}
        default: *refusal
  /api/v1/digest/claims/{id}:
    delete:
      summary: "Takes a claim's marks back, when its mail could not be sent"
      x-roles: [admin]
      parameters: [*id]
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/Claim'}}}}
        default: *refusal
  /api/v1/advice:
    post:
      summary: "What a job needs"
      x-roles: [user, coordinator, admin]
      parameters: [
        *risk,
        {name: details, in: query, schema: *flag, description: "With a script: add diff, checks, unread and like_jobs"},
        {name: user, in: query, schema: *text, description: "Whose history and limits (default the caller's)"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Question'}}}}
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/Advice'}}}}
        default: *refusal
  /api/v1/submissions/{id}:
    put:
      summary: "Keeps the caller's original request and its advice. The id is a random number below 2^63."
      x-roles: [user, coordinator, admin]
      parameters: [*id]
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Submission'}}}}
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/Done'}}}}
        default: *refusal
    delete:
      summary: "Forgets that, for a job that was not submitted"
      x-roles: [user, coordinator, admin]
      parameters: [*id]
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/Done'}}}}
        default: *refusal
  /api/v1/engines/nextflow:
    get:
      summary: "A Nextflow config from one user's tasks, by default the caller's. docs/reference/json.md has the keys of this and the next two."
      x-roles: [user, coordinator, admin]
      parameters: [
        *cluster, *user, *account, *partition, *name, *search, *state, *since, *until, *risk,
        *queue, *qos, *slurm_account]
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/WorkflowSettings'}}}}
        default: *refusal
  /api/v1/engines/snakemake:
    get:
      summary: "A Snakemake profile"
      x-roles: [user, coordinator, admin]
      parameters: [
        *cluster, *user, *account, *partition, *name, *search, *state, *since, *until, *risk,
        *queue, *qos, *slurm_account,
        {name: grow, in: query, schema: *flag, description: "Retries with more, for Snakemake 8 and later"}]
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/WorkflowSettings'}}}}
        default: *refusal
  /api/v1/engines/dask:
    get:
      summary: "The settings of a dask-jobqueue SLURMCluster"
      x-roles: [user, coordinator, admin]
      parameters: [
        *cluster, *user, *account, *partition, *name, *search, *state, *since, *until, *risk,
        *queue, *qos, *slurm_account,
        {name: cores, in: query, schema: *int}, {name: processes, in: query, schema: *int},
        {name: memory, in: query, schema: *text, description: "As for sbatch's --mem"},
        {name: walltime, in: query, schema: *text, description: "As for sbatch's --time"},
        {name: gpus, in: query, schema: *text, description: "N or TYPE:N"}, {name: max_jobs, in: query, schema: *int}]
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/DaskSettings'}}}}
        default: *refusal
  /api/v1/site:
    get:
      summary: "The site's limits"
      x-roles: [user, coordinator, admin, feed]
      parameters: [
        {name: user, in: query, schema: *text, description: "Whose associations"},
        {name: format, in: query, schema: {enum: [json, toml]}}]
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/Site'}}, application/toml: {}}}
        default: *refusal
  /api/v1/sync:
    get:
      summary: "When Slurm's history was last read into the store"
      x-roles: [admin, feed]
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/LastSync'}}}}
        default: *refusal
  /api/v1/train:
    post:
      summary: "Fits a model now"
      x-roles: [admin]
      parameters: [
        {name: if_due, in: query, schema: *flag}]
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/Trained'}}}}
        default: *refusal
  /api/v1/series:
    post:
      summary: "Stores a batch of samples. 200 means durable; a batch may be sent twice. docs/reference/measuring.md has the header Jobfit-Heartbeat."
      x-roles: [agent]
      requestBody: {required: true, content: {application/vnd.jobfit.series: {}}}
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/Stored'}}}}
        default: *refusal
  /api/v1/events:
    get:
      summary: "What has happened to jobs. 410 if the cursor has expired."
      x-roles: [admin, feed]
      parameters: [*after, *limit]
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/Events'}}}}
        default: *refusal
  /api/v1/events/stream:
    get:
      summary: "The same as server-sent events, each with an Event as its data"
      x-roles: [admin, feed]
      parameters: [*after]
      responses:
        '200': {description: Done, content: {text/event-stream: {}}}
        default: *refusal
  /api/v1/snapshot:
    get:
      summary: "Free resources, pending jobs in priority order, limits and preemptable jobs"
      x-roles: [admin, feed]
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/Snapshot'}}}}
        default: *refusal
  /api/v1/gpus:
    get:
      summary: "Each node's GPUs, and the signs that they are sick"
      x-roles: [admin, feed]
      parameters: [
        *cluster,
        {name: node, in: query, schema: *texts},
        {name: flagged, in: query, schema: *flag, description: "Only those with a flag"},
        {name: since, in: query, schema: *int, description: "Flags that held since then (default a week ago)"}]
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/Cards'}}}}
        default: *refusal
  /api/v1/tokens:
    get:
      summary: "All tokens for an admin, else the caller's own"
      x-roles: [user, coordinator, admin]
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/Tokens'}}}}
        default: *refusal
    post:
      summary: "Makes a token. All but admins may make only their own, and only through MUNGE."
      x-roles: [user, coordinator, admin]
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/NewToken'}}}}
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/Token'}}}}
        default: *refusal
  /api/v1/tokens/{id}:
    delete:
      summary: "Revokes a token"
      x-roles: [user, coordinator, admin]
      parameters: [*id]
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/Token'}}}}
        default: *refusal
  /api/v1/audit:
    get:
      summary: "The audit log, oldest first, 100 entries a page by default"
      x-roles: [admin]
      parameters: [
        *after, *limit,
        {name: actor, in: query, schema: *text},
        {name: before, in: query, schema: *int, description: "End before this number"},
        {name: last, in: query, schema: *int, description: "Start this many from the end"}]
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/Audit'}}}}
        default: *refusal
  /api/v1/audit/verification:
    get:
      summary: "Checks the chain of hashes"
      x-roles: [admin]
      parameters: [
        {name: expect, in: query, schema: *text, description: "An earlier head that must still be in it"}]
      responses:
        '200': {description: Done, content: {application/json: {schema: {$ref: '#/components/schemas/Verification'}}}}
        default: *refusal

components:
  securitySchemes:
    token: {type: http, scheme: bearer}
    munge: {type: http, scheme: MUNGE, description: A fresh credential whose payload is "jobfit" or "jobfit agent"}
    session: {type: apiKey, in: cookie, name: jobfit_XXXXXXXX, description: "As POST /api/v1/session sets it, under a name of each server's own"}
    proxy: {type: apiKey, in: header, name: Jobfit-Proxy-Secret, description: "With the user's name in X-Remote-User"}
  schemas:
    Error:
      type: object
      properties: {
        version: *int, error: *text}
    Done:
      type: object
      properties: {
        version: *int}
    Health:
      type: object
      properties: {
        version: *int, status: *text}
    Caller:
      description: '`proof` is "munge", "session", "proxy", or "token" and the token''s id.'
      type: object
      properties: {
        version: *int, name: *text, role: *text, accounts: *texts, namespaces: *texts, proof: *text}
    LastSync:
      description: '`synced_at` and `age_s` are null before the first sync, and `interval_s` if this server is set not to sync.'
      type: object
      properties: {
        version: *int, synced_at: *int_or_null, age_s: *int_or_null, interval_s: *int_or_null}
    Login:
      description: '`url` is the link with the code, if the server has a public_url.'
      type: object
      properties: {
        version: *int, url: *text_or_null, code: *text, expires: *int}
    LoginCode:
      type: object
      properties: {
        code: *text}
    Cost:
      description: 'In the report''s currency.'
      type: object
      properties: {
        allocated: *real_or_null, wasted: *real_or_null, failed: *real_or_null, avoidable: *real_or_null}
    Job:
      description: 'An attempt, or a folded array. Only the last entry of one job''s list has submit_line, work_dir and script.'
      type: object
      properties: {
        id: *text, user: *text_or_null, account: *text_or_null, name: *text_or_null, partition: *text_or_null,
        state: *text_or_null, cluster: *text_or_null, raw_id: *text_or_null, qos: *text_or_null, features: *text_or_null,
        scheduler: *text_or_null, cpu_request_millis: *int_or_null, cpu_limit_millis: *int_or_null, mem_limit_bytes: *int_or_null,
        image: *text_or_null, owner: *text_or_null, reason: *text_or_null,
        traits: *text_or_null, failure_cause: *text_or_null, gpu_card_peak_bytes: *int_or_null, gpu_card_bytes: *int_or_null,
        gpus_used: *int_or_null, gpu_energy_j: *int_or_null, gpu_mem_grabbed: *int_or_null,
        gpu_model: *text_or_null, node_list: *text_or_null, mem_source: *text_or_null, cpu_source: *text_or_null,
        submit_line: *text_or_null, work_dir: *text_or_null, script: *text_or_null, submit: *int_or_null, start: *int_or_null,
        end: *int_or_null, cpus: *int_or_null, nodes: *int_or_null, gpus: *int_or_null, mem_request_bytes: *int_or_null,
        time_limit_s: *int_or_null, mem_peak_bytes: *int_or_null, input_bytes: *int_or_null, cpus_requested: *int_or_null,
        elapsed_s: *int_or_null, exit_code: *int_or_null, exit_signal: *int_or_null, oom_steps: *int_or_null,
        mem_node_peak_bytes: *int_or_null, gpu_mem_peak_bytes: *int_or_null, cpu_peak_percent: *int_or_null,
        original_mem_bytes: *int_or_null, original_time_limit_s: *int_or_null, original_cpus: *int_or_null,
        advised_mem_bytes: *int_or_null, advised_time_limit_s: *int_or_null, advised_cpus: *int_or_null,
        advice_applied: *int_or_null, cpu_time_s: *real_or_null, gpu_time_s: *real_or_null, cpu_efficiency: *real_or_null,
        mem_efficiency: *real_or_null, gpu_efficiency: *real_or_null, time_limit_accuracy: *real_or_null, elements: *int,
        states: *texts, notes: *texts, cost: {$ref: '#/components/schemas/Cost'}}
    Jobs:
      type: object
      properties: {
        version: *int, total: *int, next_cursor: *text_or_null, currency: *text,
        jobs: {type: array, items: {$ref: '#/components/schemas/Job'}}}
    ProfileKept:
      type: object
      properties: {version: *int, job_ended: *flag}
    CodeLine:
      type: object
      properties: {function: *text, file: *text_or_null, line: *int_or_null}
    HotLine:
      type: object
      properties: {
        function: *text, file: *text_or_null, line: *int_or_null, share: *real, time_s: *real, grown_bytes: *real,
        leaf: {oneOf: [{$ref: '#/components/schemas/CodeLine'}, {type: 'null'}]}}
    Stretch:
      type: object
      properties: {
        from: *real, until: *real, summary: *text, gpu_idle: {type: [boolean, 'null']},
        bound: {enum: [no_python, memory_pressure, gpu_memory, gpu_compute, gpu, gil, io, compute, waiting]},
        cpus: *real_or_null, memory_bytes: *real_or_null, read_bytes_per_s: *real_or_null, write_bytes_per_s: *real_or_null,
        memory_stall: *real_or_null, gpu_utilisation: *real_or_null, gpu_sm_active: *real_or_null,
        gpu_tensor_active: *real_or_null, gpu_memory_active: *real_or_null, gpu_memory_bytes: *real_or_null,
        functions: &hot {type: array, items: {$ref: '#/components/schemas/HotLine'}}, lines: *hot, kernels: *hot}
    Profile:
      type: object
      properties: {
        id: *text, rank: *int_or_null, rank_variable: *text_or_null, node: *text, start: *real, end: *real_or_null,
        rate_hz: *int, stacks: *int, torn_stacks: *int, resolution_s: *real_or_null,
        stretches: {type: [array, 'null'], items: {$ref: '#/components/schemas/Stretch'}},
        memory_peak: {type: [object, 'null'], properties: {memory_bytes: *int, time: *real, functions: *hot}},
        gpu_idle: {type: [object, 'null'], properties: {idle_s: *real, known_s: *real, functions: *hot}}}
    OddRank:
      type: object
      properties: {
        rank: *int, node: *text, since: *real, certain: *flag,
        stack: &code {type: array, items: {$ref: '#/components/schemas/CodeLine'}}, usual_stack: *code,
        usual_ranks: {type: array, items: *int}, other_ranks: {type: array, items: *int}}
    Profiles:
      type: object
      properties: {
        version: *int, id: *text, job_start: *real_or_null, stacks: *int, torn_stacks: *int,
        odd_rank: {oneOf: [{$ref: '#/components/schemas/OddRank'}, {type: 'null'}]},
        profiles: {type: array, items: {$ref: '#/components/schemas/Profile'}}}
    FlameNode:
      type: object
      properties: {
        caller: *int_or_null, line: *int, running_s: *real, gil_s: *real, io_s: *real, waiting_s: *real, kernel_s: *real,
        copy_s: *real}
    Flame:
      type: object
      properties: {
        version: *int, profile: *text, from: *real_or_null, until: *real_or_null, lines: *code,
        nodes: {type: array, items: {$ref: '#/components/schemas/FlameNode'}}}
    Loss:
      type: object
      properties: {
        cpu_s: *int, memory_byte_s: *real, gpu_s: *int, node_s: *int, time_limit_s: *int}
    Finding:
      type: object
      properties: {
        id: *text, title: *text, evidence: *text, fix: *text, sbatch_flags: *texts, lost: {$ref: '#/components/schemas/Loss'},
        settings: *texts, cost: *real, since: *int_or_null, expected_kill: *int_or_null}
    Cause:
      type: object
      properties:
        cause: {enum: [host_oom, gpu_oom, time_limit, node_failure, preempted, cancelled, gpu_fault, communication, disk_full,
                       missing_software, missing_file, permission, crash, program_error]}
    JobGpuFlags:
      type: object
      properties: {
        version: *int, id: *text,
        flags: {type: array, items: {type: object, properties: {node: *text, uuid: *text, kind: *text, evidence: *text}}}}
    Findings:
      type: object
      properties: {
        version: *int, id: *text, state: *text_or_null, findings: {type: array, items: {$ref: '#/components/schemas/Finding'}}}
    Phase:
      type: object
      properties: {
        name: *text, offset_s: *int, elapsed_s: *int, mean_cpus: *real_or_null, peak_cpus: *real_or_null,
        mem_peak_bytes: *int_or_null, gpus_used: *int_or_null, mean_gpus: *real_or_null,
        programs: {type: array, items: {$ref: '#/components/schemas/PhaseProgram'}}}
    PhaseProgram:
      type: object
      properties: {
        name: *text, mean_cpus: *real, mem_peak_bytes: *int}
    Pipe:
      type: object
      properties: {
        line: *int, elapsed_s: *int, limited_by: {enum: [stage, cpus, other]}, limiting_stage: *text_or_null,
        stages: {type: array, items: {$ref: '#/components/schemas/PipeStage'}},
        trade: {type: array, items: {$ref: '#/components/schemas/PipeTrade'}}}
    PipeStage:
      type: object
      properties: {
        name: *text, threads: *int, scales: *flag, mean_cpus: *real_or_null, mem_peak_bytes: *int_or_null}
    PipeTrade:
      type: object
      properties: {
        cpus: *int, elapsed_s: *int, cpu_s: *int}
    Phases:
      type: object
      properties: {
        version: *int, id: *text, phases: &phases {type: array, items: {$ref: '#/components/schemas/Phase'}},
        pipes: &pipes {type: array, items: {$ref: '#/components/schemas/Pipe'}}}
    OutlineProgram:
      description: 'The names that its processes may have. A minor one is a chore or a light filter.'
      type: object
      required: []
      properties: {
        names: *texts, threads: *int_or_null, scales: *flag, minor: *flag}
    OutlineCommand:
      description: 'A top-level command. bond says why no job can begin with it; holds_* that it fails with less.'
      type: object
      required: []
      properties: {
        line: *int, holds_cpus: *flag, holds_memory: *flag, holds_gpus: *flag, bond: *text_or_null,
        programs: &outline_programs {type: array, items: {$ref: '#/components/schemas/OutlineProgram'}}}
    OutlinePipe:
      type: object
      required: []
      properties: {
        line: *int, programs: *outline_programs}
    Outline:
      type: object
      required: []
      properties: {
        commands: {type: array, items: {$ref: '#/components/schemas/OutlineCommand'}},
        pipes: {type: array, items: {$ref: '#/components/schemas/OutlinePipe'}},
        stays_in_partition: *flag, min_saving_percent: *int}
    ChainPart:
      description: 'first_command counts the outline''s commands from 0.'
      type: object
      properties: {
        name: *text, first_line: *int, first_command: *int, commands: *int, cpus: *int, gpus: *int, memory_bytes: *int,
        time_limit_s: *int, elapsed_s: *int, partition: *text_or_null, qos: *text_or_null, keeps_constraint: *flag,
        usual_wait_s: *int_or_null}
    Held:
      type: [object, 'null']
      properties: {
        cpu_s: *int, memory_byte_s: *real, gpu_s: *int, cost: *real}
    Chain:
      type: object
      properties: {
        version: *int, id: *text, phases: *phases, pipes: *pipes, declined: *text_or_null,
        parts: {type: array, items: {$ref: '#/components/schemas/ChainPart'}},
        allocated: {$ref: '#/components/schemas/Held'}, chain_allocated: {$ref: '#/components/schemas/Held'},
        saving: {$ref: '#/components/schemas/Held'}, added_wait_s: *int_or_null, notes: *texts}
    Use:
      description: 'Core-seconds or GPU-seconds.'
      type: object
      properties: {
        allocated_s: *real_or_null, measured_s: *real_or_null, used_s: *real_or_null, wasted_s: *real_or_null,
        failed_s: *real_or_null, efficiency: *real_or_null, unmeasured_share: *real_or_null, measured_jobs: *int}
    MemoryUse:
      type: object
      properties: {
        allocated_byte_s: *real_or_null, measured_byte_s: *real_or_null, used_byte_s: *real_or_null,
        wasted_byte_s: *real_or_null, failed_byte_s: *real_or_null, efficiency: *real_or_null,
        unmeasured_share: *real_or_null, measured_jobs: *int}
    Tally:
      description: 'A group has `key`. A kind of job has the keys from `user` on.'
      type: object
      properties: {
        jobs: *int, ran_jobs: *int, running_jobs: *int, failed_jobs: *int, failed_elapsed_s: *real,
        cpu: {$ref: '#/components/schemas/Use'}, memory: {$ref: '#/components/schemas/MemoryUse'},
        gpu: {$ref: '#/components/schemas/Use'}, time_limit_accuracy: *real_or_null,
        cost: {$ref: '#/components/schemas/Cost'}, key: *text_or_null, user: *text_or_null, name: *text_or_null,
        latest_job: *text, sbatch_flags: *texts, settings: *texts, saving: *real_or_null, notes: *texts,
        gpu_detail: {$ref: '#/components/schemas/GpuDetail'}}
    GpuDetail:
      type: object
      properties: {
        idle_s: *real_or_null, never_used_s: *real_or_null, energy_j: *real_or_null, energy_measured_s: *real}
    GpuShare:
      type: object
      properties: {
        held_bytes: *int_or_null, needed_bytes: *int_or_null, jobs: *int, gpu_s: *real}
    GpuFlag:
      type: object
      properties: {
        kind: *text, active: *flag, evidence: *text, first: *int, last: *int}
    Card:
      type: object
      properties: {
        cluster: *text_or_null, node: *text, uuid: *text, index: *int_or_null, model: *text_or_null,
        memory_size_bytes: *int_or_null, seen: *int, flags: {type: array, items: {$ref: '#/components/schemas/GpuFlag'}}}
    Cards:
      description: '`total` counts those without a flag too.'
      type: object
      properties: {
        version: *int, total: *int, gpus: {type: array, items: {$ref: '#/components/schemas/Card'}}}
    Prices:
      type: object
      properties: {
        currency: *text, cpu_hour: *real, memory_gb_hour: *real, gpu_hour: *real}
    Savings:
      type: object
      properties: {
        advised_jobs: *int, applied_jobs: *int, ended_jobs: *int, memory_kills: *int, time_kills: *int, kills_averted: *int,
        saved_memory_byte_s: *real, saved_cpu_s: *real, saved_time_limit_s: *real, saved_cost: *real, kill_cost: *real}
    Report:
      type: object
      properties: {
        version: *int, first_submit: *int_or_null, last_submit: *int_or_null, group_by: *text, group_count: *int,
        prices: {$ref: '#/components/schemas/Prices'}, total: {$ref: '#/components/schemas/Tally'},
        advice: {$ref: '#/components/schemas/Savings'}, top: {type: array, items: {$ref: '#/components/schemas/Tally'}},
        groups: {type: array, items: {$ref: '#/components/schemas/Tally'}},
        gpu_sizes: {type: array, items: {$ref: '#/components/schemas/GpuShare'}}}
    CountOverTime:
      type: object
      properties: {
        allocated: *values, measured: *values, used: *values}
    BytesOverTime:
      type: object
      properties: {
        allocated_bytes: *values, measured_bytes: *values, used_bytes: *values}
    UsageOverTime:
      type: object
      properties: {
        version: *int, from: *int_or_null, until: *int_or_null, step_s: *int_or_null, jobs: *int, undated_jobs: *int,
        time: {type: array, items: *int}, cpu: {$ref: '#/components/schemas/CountOverTime'},
        memory: {$ref: '#/components/schemas/BytesOverTime'}, gpu: {$ref: '#/components/schemas/CountOverTime'}}
    Score:
      type: object
      properties: {
        jobs: *int, kills: *int, kill_rate: *real_or_null, promised_kill_rate: *real_or_null, median_error: *real_or_null,
        waste_share: *real_or_null, request_waste_share: *real_or_null}
    ScoredPeriod:
      type: object
      properties: {
        from: *int_or_null, until: *int_or_null, memory: {$ref: '#/components/schemas/Score'}, time: {$ref: '#/components/schemas/Score'},
        savings: {oneOf: [{$ref: '#/components/schemas/Savings'}, {type: 'null'}]}}
    Scores:
      type: object
      properties: {
        computed_at: *int, step_s: *int_or_null, total: {$ref: '#/components/schemas/ScoredPeriod'},
        periods: {type: array, items: {$ref: '#/components/schemas/ScoredPeriod'}}}
    ModelScores:
      type: object
      properties: {
        version: *int, target_risk: *real, currency: *text,
        model: {type: [object, 'null'], properties: {version: *int, trained_at: *int, jobs: *int}},
        replayed: {oneOf: [{$ref: '#/components/schemas/Scores'}, {type: 'null'}]}, submitted: {$ref: '#/components/schemas/Scores'}}
    LiveGpu:
      description: 'The keys from `uuid` on are given only for a single node.'
      type: object
      properties: {
        index: *int_or_null, allocated: *flag, utilisation: *real_or_null, memory_share: *real_or_null,
        temperature_c: *real_or_null, marks: {type: array, items: {enum: [underused, wrong_size, sick]}},
        uuid: *text, model: *text_or_null, memory_size_bytes: *int_or_null, memory_bytes: *int_or_null, power_w: *real_or_null,
        job: *text_or_null, flags: {type: array, items: {$ref: '#/components/schemas/GpuFlag'}}}
    LiveNode:
      description: '`reason` is given only for a single node.'
      type: object
      properties: {
        name: *text, cluster: *text_or_null, state: *text_or_null, reason: *text_or_null, partitions: *texts, cpus: *int_or_null,
        mem_bytes: *int_or_null, allocated_cpus: *int_or_null, allocated_mem_bytes: *int_or_null,
        agent: {enum: [live, silent, none]}, seen: *int_or_null, job_count: *int, used_cpus: *real_or_null,
        used_mem_bytes: *int_or_null, cpu_pressure: *real_or_null, memory_pressure: *real_or_null, io_pressure: *real_or_null,
        marks: {type: array, items: {enum: [pressure, silent, down]}}, gpus: {type: array, items: {$ref: '#/components/schemas/LiveGpu'}}}
    LiveNodes:
      type: object
      properties: {
        version: *int, taken: *int, snapshot_taken: *int_or_null, nodes: {type: array, items: {$ref: '#/components/schemas/LiveNode'}}}
    LiveJob:
      description: "The request is the whole job's, and the use that on this node."
      type: object
      properties: {
        id: *text, user: *text_or_null, name: *text_or_null, start: *int_or_null, nodes: *int_or_null, cpus: *int_or_null,
        mem_request_bytes: *int_or_null, gpus: *int_or_null, used_cpus: *real_or_null, used_mem_bytes: *int_or_null,
        cpu_request_millis: *int_or_null}
    LiveNodeJobs:
      type: object
      properties: {
        version: *int, taken: *int, snapshot_taken: *int_or_null, node: {$ref: '#/components/schemas/LiveNode'},
        jobs: {type: array, items: {$ref: '#/components/schemas/LiveJob'}}}
    Memory:
      type: object
      properties: {
        requested_bytes: *int_or_null, recommended_bytes: *int_or_null, safe_bytes: *int_or_null, p05_bytes: *int_or_null,
        p50_bytes: *int_or_null, p95_bytes: *int_or_null, risk: *real_or_null, request_risk: *real_or_null, method: *text}
    Time:
      type: object
      properties: {
        requested_s: *int_or_null, recommended_s: *int_or_null, safe_s: *int_or_null, p05_s: *int_or_null,
        p50_s: *int_or_null, p95_s: *int_or_null, risk: *real_or_null, request_risk: *real_or_null, method: *text,
        runs_to_limit: *flag}
    Cpus:
      description: 'Whole numbers, but for a pod.'
      type: object
      properties: {
        requested: *real_or_null, recommended: *real_or_null, p05: *real_or_null, p50: *real_or_null, p95: *real_or_null,
        method: *text}
    GpuAdvice:
      description: '`memory` is that of one GPU.'
      type: object
      properties: {
        requested: *int, recommended: *int, requested_type: *text_or_null, recommended_type: *text_or_null, slowdown: *real,
        memory: {$ref: '#/components/schemas/Memory'},
        utilisation: {type: object, properties: {p05: *real_or_null, p50: *real_or_null, p95: *real_or_null, method: *text}}}
    Sizes:
      description: 'Of each, only some keys.'
      type: object
      properties: {
        memory: {$ref: '#/components/schemas/Memory'}, time: {$ref: '#/components/schemas/Time'},
        cpus: {$ref: '#/components/schemas/Cpus'}}
    Need:
      description: 'A part is null where history gives no forecast.'
      type: object
      properties: {
        memory: {oneOf: [{$ref: '#/components/schemas/Memory'}, {type: 'null'}]},
        time: {oneOf: [{$ref: '#/components/schemas/Time'}, {type: 'null'}]},
        cpus: {oneOf: [{$ref: '#/components/schemas/Cpus'}, {type: 'null'}]}}
    Failure:
      type: object
      properties: {
        oom: *real_or_null, timeout: *real_or_null, other: *real_or_null}
    Fit:
      type: object
      properties: {
        requested_partition: *text_or_null, requested_qos: *text_or_null, partition: *text_or_null, qos: *text_or_null,
        submittable: *flag, successive_jobs: *int, max_time_s: *int_or_null, max_memory_bytes: *int_or_null,
        usual_wait_s: *int_or_null, saved_billing_s: *int_or_null, usage_billing_s: *int_or_null,
        requested_billing: *real_or_null, recommended_billing: *real_or_null, fair_share: *real_or_null}
    Advice:
      type: object
      properties: {
        version: *int, user: *text_or_null, name: *text_or_null, array_elements: *int, target_risk: *real,
        expected_kills: *real_or_null, input_bytes: *int_or_null, traits: *text_or_null,
        model_version: *int_or_null, risk: *real_or_null, request_risk: *real_or_null, sbatch_flags: *texts,
        apply_flags: *texts, evidence: *texts, warnings: *texts, setup_warnings: *texts,
        memory: {$ref: '#/components/schemas/Memory'}, time: {$ref: '#/components/schemas/Time'},
        cpus: {$ref: '#/components/schemas/Cpus'}, apply: {$ref: '#/components/schemas/Sizes'},
        failure: {$ref: '#/components/schemas/Failure'}, site: {oneOf: [{$ref: '#/components/schemas/Fit'}, {type: 'null'}]},
        gpu: {oneOf: [{$ref: '#/components/schemas/GpuAdvice'}, {type: 'null'}]},
        components: {type: array, items: {$ref: '#/components/schemas/Advice'}},
        diff: *text_or_null, checks: {type: array, items: {$ref: '#/components/schemas/Check'}}, unread: *texts,
        like_jobs: {type: array, items: {$ref: '#/components/schemas/Job'}},
        containers: {type: array, items: {$ref: '#/components/schemas/Advice'}},
        patches: {type: array, items: {$ref: '#/components/schemas/Patch'}},
        kind: *text, workload: *text, namespace: *text, container: *text, role: {enum: [main, init, sidecar]}, settings: *texts,
        memory_limit: {type: object, properties: {requested_bytes: *int_or_null, recommended_bytes: *int_or_null}},
        cpu_limit: {type: object, properties: {requested: *real_or_null, recommended: *real_or_null}}}
    Patch:
      description: 'A strategic merge patch for one workload of a manifest. See docs/reference/kubernetes.md.'
      type: object
      properties: {kind: *text, workload: *text, namespace: *text, line: *int, patch: {type: object}, warnings: *texts}
    Workload:
      description: 'A Pod, a Job or a CronJob. `rounds` is its completions over its parallelism, rounded up.'
      type: object
      properties: {
        kind: *text, name: *text, rounds: *int_or_null, backoff_limit: *int, restart_policy: *text,
        job_deadline_s: *int_or_null, pod_deadline_s: *int_or_null,
        containers: {type: array, items: {$ref: '#/components/schemas/WorkloadContainer'}}}
    WorkloadContainer:
      description: '`user` is NAMESPACE:SERVICE_ACCOUNT, and `name` is that of its jobs. A request may have 500 of these.'
      type: object
      properties: {
        container: *text, role: {enum: [main, init, sidecar]}, user: *text, name: *text, qos: *text, gpus: *int_or_null,
        gpu_model: *text, cpus: *int_or_null, cpu_request_millis: *int_or_null, cpu_limit_millis: *int_or_null,
        mem_request_bytes: *int_or_null, mem_limit_bytes: *int_or_null, time_limit_s: *int_or_null, traits: *text}
    Check:
      type: object
      properties: {
        id: *text, file: *text_or_null, line: *int_or_null, message: *text, fix: *text}
    Component:
      description: 'CPUs, GPUs and memory are totals. `memory_per` is node, cpu or gpu. `options` names the sbatch options that are given; those for GPUs with their values, as `gres=gpu:a100:1`.'
      type: object
      properties: {
        name: *text_or_null, account: *text_or_null, partition: *text_or_null, qos: *text_or_null, features: *text_or_null,
        gpu_model: *text_or_null, memory_per: *text_or_null, cpus: *int_or_null, nodes: *int_or_null, gpus: *int_or_null,
        mem_request_bytes: *int_or_null, time_limit_s: *int_or_null, input_bytes: *int_or_null, tasks: *int_or_null,
        cpus_per_task: *int_or_null, array_elements: *int_or_null, nodes_fixed: *flag, whole_node_memory: *flag,
        exclusive: *flag, fixes_threads: *flag, fixes_memory: *flag, fixes_gpus: *flag, options: *texts, unknown_options: *texts,
        traits: *text_or_null, elements: {$ref: '#/components/schemas/Elements'}}
    Elements:
      description: 'Up to 1,000 elements of an array, where they differ.'
      type: array
      items: {type: object, properties: {index: *int, traits: *text}}
    Question:
      description: 'Either `script` and sbatch''s `arguments`, or `components`. For Kubernetes, a manifest as the `script` and a `namespace`, or `workloads`. The command sends no script.'
      type: object
      properties: {
        script: *text, arguments: *texts, components: {type: array, items: {$ref: '#/components/schemas/Component'}},
        namespace: *text, workloads: {type: array, items: {$ref: '#/components/schemas/Workload'}}}
    Submission:
      description: '`submitted` is false before sbatch has run.'
      type: object
      properties: {
        name: *text, job_id: *text, submitted: *flag, original_mem_bytes: *int_or_null, original_time_limit_s: *int_or_null,
        original_cpus: *int_or_null, advised_mem_bytes: *int_or_null, advised_time_limit_s: *int_or_null,
        advised_cpus: *int_or_null, advice_applied: *int_or_null, traits: *text,
        mem_risk: *real_or_null, time_risk: *real_or_null, mem_p50_bytes: *int_or_null, time_p50_s: *int_or_null,
        elements: {$ref: '#/components/schemas/Elements'}}
    Trained:
      type: object
      properties: {
        version: *int, outcome: *text, model_version: *int_or_null, previous_model_version: *int_or_null, finished_jobs: *int,
        fitted_jobs: *int, validation_jobs: *int, loss: *real_or_null, previous_loss: *real_or_null}
    NodeShape:
      type: object
      properties: {
        count: *int, cpus: *int, cpu_step: *int, memory_bytes: *int, gpus: *amounts, features: *texts}
    Defaults:
      type: object
      properties: {
        time_s: *int_or_null, memory_per_cpu_bytes: *int_or_null, memory_per_node_bytes: *int_or_null,
        memory_per_gpu_bytes: *int_or_null, cpus_per_gpu: *int_or_null}
    Partition:
      type: object
      properties: {
        name: *text, qos: *text_or_null, priority_tier: *int, billing_weights: *amounts, default: *flag, open: *flag,
        hidden: *flag, exclusive: *flag, preemptible: *flag, max_time_s: *int_or_null, min_nodes: *int_or_null,
        max_nodes: *int_or_null, max_cpus_per_node: *int_or_null, max_memory_per_cpu_bytes: *int_or_null,
        max_memory_per_node_bytes: *int_or_null, allow_accounts: *texts, deny_accounts: *texts, allow_qos: *texts,
        deny_qos: *texts, allow_groups: *texts, defaults: {$ref: '#/components/schemas/Defaults'},
        nodes: {type: array, items: {$ref: '#/components/schemas/NodeShape'}}}
    Qos:
      type: object
      properties: {
        name: *text, priority: *int, usage_factor: *real, overrides_partition_time: *flag, overrides_partition_qos: *flag,
        needs_reservation: *flag, preemptible: *flag, max_time_s: *int_or_null, max_jobs: *int_or_null,
        max_submitted_jobs: *int_or_null, max_per_job: *amounts, min_per_job: *amounts, max_per_node: *amounts,
        max_minutes_per_job: *amounts, max_per_user: *amounts, max_per_account: *amounts, max_in_all: *amounts}
    Association:
      type: object
      properties: {
        user: *text_or_null, account: *text_or_null, partition: *text_or_null, default_qos: *text_or_null, default: *flag,
        qos: *texts, fair_share: *real_or_null, usage: *real_or_null, max_time_s: *int_or_null, max_jobs: *int_or_null,
        max_submitted_jobs: *int_or_null, max_per_job: *amounts, min_per_job: *amounts, max_per_node: *amounts,
        max_minutes_per_job: *amounts, max_per_user: *amounts, max_per_account: *amounts, max_in_all: *amounts}
    WorkflowSettings:
      type: object
      properties: {
        version: *int, engine: *text, target_risk: *real, warnings: *texts, text: *text,
        processes: {type: array, items: {$ref: '#/components/schemas/ProcessSettings'}}}
    ProcessSettings:
      type: object
      properties: {
        name: *text, tasks: *int, sized: *flag, evidence: *texts, warnings: *texts,
        memory: {type: object, properties: {requested_bytes: *int_or_null, attempts_bytes: {type: array, items: *int}}},
        time: {type: object, properties: {requested_s: *int_or_null, attempts_s: {type: array, items: *int}}},
        cpus: {type: object, properties: {requested: *int_or_null, attempts: {type: array, items: *int}}}}
    DaskSettings:
      type: object
      properties: {
        version: *int, engine: *text, target_risk: *real, memory_bytes: *int, walltime_s: *int,
        settings: {type: object, description: "Arguments of SLURMCluster"},
        adapt: {type: object, properties: {minimum_jobs: *int, maximum_jobs: *int}},
        evidence: *texts, warnings: *texts, text: *text}
    Site:
      type: object
      properties: {
        version: *int, user: *text_or_null, cluster: *text_or_null, read_at: *int_or_null, max_array_size: *int_or_null,
        gaps: *texts, enforces_limits: *flag, enforces_associations: *flag, bills_largest: *flag,
        gpu_memory_bytes: {type: object, additionalProperties: *int},
        partitions: {type: array, items: {$ref: '#/components/schemas/Partition'}},
        qos: {type: array, items: {$ref: '#/components/schemas/Qos'}},
        associations: {type: array, items: {$ref: '#/components/schemas/Association'}}}
    Program:
      type: object
      properties: {
        name: *text, cpu_time_s: *real, mem_peak_bytes: *int}
    Step:
      type: object
      properties: {
        name: *text, cpu_time_s: *real_or_null, mem_peak_bytes: *int_or_null, oom_kills: *int_or_null}
    Gap:
      type: object
      properties: {
        from: *real, until: *real}
    NodeSeries:
      description: 'Each list of values has one for each `time`.'
      type: object
      properties: {
        node: *text, observer: *text, ended: *flag, samples: *int, cpu_time_s: *real_or_null, read_bytes: *real_or_null,
        write_bytes: *real_or_null, programs: {type: array, items: {$ref: '#/components/schemas/Program'}},
        steps: {type: array, items: {$ref: '#/components/schemas/Step'}},
        gaps: {type: array, items: {$ref: '#/components/schemas/Gap'}}, time: *values, memory_bytes: *values,
        cache_bytes: *values, kernel_peak_bytes: *values, oom_kills: *values, cpus: *values, throttled_cpus: *values,
        waiting_threads: *values, threads: *values, read_bytes_per_s: *values, write_bytes_per_s: *values,
        reads_per_s: *values, writes_per_s: *values, cpu_pressure: *values, memory_pressure: *values, io_pressure: *values,
        node_cpu_pressure: *values, node_memory_pressure: *values, node_io_pressure: *values, blocked_processes: *values,
        gpus: {type: array, items: {$ref: '#/components/schemas/GpuSeries'}}}
    GpuSeries:
      description: 'Each list of values has one for each `time` of its node.'
      type: object
      properties: {
        uuid: *text, model: *text_or_null, memory_size_bytes: *int_or_null, mem_peak_bytes: *int_or_null,
        mean_utilisation: *real_or_null, energy_j: *int_or_null, utilisation: *values, memory_bytes: *values,
        processes: *values, power_w: *values, power_limit_w: *values, clock_mhz: *values, temperature_c: *values,
        throttled: *values, sm_activity: *values, tensor_activity: *values, memory_activity: *values,
        pcie_bytes_per_s: *values, nvlink_bytes_per_s: *values}
    Series:
      type: object
      properties: {
        version: *int, id: *text, cluster: *text_or_null, start: *int_or_null, end: *int_or_null, cpus: *int_or_null,
        cpu_request_millis: *int_or_null, cpu_limit_millis: *int_or_null, mem_limit_bytes: *int_or_null,
        mem_request_bytes: *int_or_null, node_count: *int_or_null, node_names: *texts,
        nodes: {type: array, items: {$ref: '#/components/schemas/NodeSeries'}}}
    Stored:
      type: object
      properties: {
        version: *int, chunks: *int}
    FeedJob:
      description: 'In a snapshot it has the keys from `priority` on too.'
      type: object
      properties: {
        id: *text, raw_id: *text_or_null, array_tasks: *text_or_null, user: *text_or_null, account: *text_or_null,
        name: *text_or_null, partition: *text_or_null, qos: *text_or_null, state: *text_or_null, gpu_model: *text_or_null,
        features: *text_or_null, node_list: *text_or_null, submit: *int_or_null, start: *int_or_null, end: *int_or_null,
        cpus: *int_or_null, nodes: *int_or_null, gpus: *int_or_null, mem_request_bytes: *int_or_null,
        time_limit_s: *int_or_null, exit_code: *int_or_null, exit_signal: *int_or_null, priority: *int_or_null,
        expected_start: *int_or_null, reason: *text_or_null, required_nodes: *text_or_null, excluded_nodes: *text_or_null,
        reservation: *text_or_null, dependency: *text_or_null, licenses: *text_or_null,
        need: {oneOf: [{$ref: '#/components/schemas/Need'}, {type: 'null'}]}}
    KindFinding:
      type: object
      properties: {
        kind: *text_or_null, jobs: *int, examined_jobs: *int, found_in_jobs: *int, estimated: *flag, example_job: *text,
        finding: {$ref: '#/components/schemas/Finding'}}
    DigestNote:
      description: 'In a summary it has no findings.'
      type: object
      properties: {
        user: *text, lost: {$ref: '#/components/schemas/Loss'}, cost: *real, estimated: *flag,
        findings: {type: array, items: {$ref: '#/components/schemas/KindFinding'}}}
    FindingTotal:
      type: object
      properties: {
        id: *text, title: *text, users: *int, lost: {$ref: '#/components/schemas/Loss'}, cost: *real, estimated: *flag}
    DigestSummary:
      type: object
      properties: {
        lost: {$ref: '#/components/schemas/Loss'}, cost: *real, estimated: *flag,
        findings: {type: array, items: {$ref: '#/components/schemas/FindingTotal'}},
        users: {type: array, items: {$ref: '#/components/schemas/DigestNote'}},
        gpus: {type: array, items: {$ref: '#/components/schemas/Card'}}}
    Digest:
      type: object
      properties: {
        version: *int, since: *int, until: *int_or_null, currency: *text, jobs: *int, kinds: *int, examined_jobs: *int,
        examined_kinds: *int, users_under_min_cost: *int, warnings: *texts,
        notes: {type: array, items: {$ref: '#/components/schemas/DigestNote'}},
        summary: {oneOf: [{$ref: '#/components/schemas/DigestSummary'}, {type: 'null'}]}}
    NewClaim:
      type: object
      required: [recipient]
      properties: {recipient: *text, topics: *texts}
    Claim:
      type: object
      properties: {version: *int, id: *int_or_null, topics: *texts}
    Event:
      type: object
      properties: {
        version: *int, cursor: *int, event: *text, time: *int_or_null, job: {$ref: '#/components/schemas/FeedJob'},
        finding: {$ref: '#/components/schemas/Finding'},
        need: {oneOf: [{$ref: '#/components/schemas/Need'}, {type: 'null'}]}}
    Events:
      type: object
      properties: {
        version: *int, next: *int, latest: *int, more: *flag,
        events: {type: array, items: {$ref: '#/components/schemas/Event'}}}
    Node:
      type: object
      properties: {
        name: *text, state: *text, usable: *flag, reason: *text_or_null, partitions: *texts, features: *texts,
        cpus: *int_or_null, mem_bytes: *int_or_null, free_cpus: *int_or_null, free_mem_bytes: *int_or_null,
        free_gpus: *int_or_null, free_gpus_by_model: *amounts}
    Snapshot:
      type: object
      properties: {
        version: *int, cluster: *text_or_null, taken: *int, cursor: *int, pending_count: *int,
        preemptable_count: *int_or_null, nodes: {type: array, items: {$ref: '#/components/schemas/Node'}},
        pending: {type: array, items: {$ref: '#/components/schemas/FeedJob'}},
        preemptable: {type: [array, 'null'], items: {$ref: '#/components/schemas/FeedJob'}},
        limits: {oneOf: [{$ref: '#/components/schemas/Site'}, {type: 'null'}]}}
    NewToken:
      description: 'By default, a user''s token in the caller''s name that never expires.'
      type: object
      properties: {
        name: *text, role: *text, accounts: *texts, namespaces: *texts, lifetime_s: *int_or_null}
    Token:
      description: 'Only its creation gives `token`.'
      type: object
      properties: {
        version: *int, id: *text, name: *text, role: *text, accounts: *texts, created: *int, expires: *int_or_null,
        revoked: *int_or_null, namespaces: *texts, token: *text}
    Tokens:
      type: object
      properties: {
        version: *int, tokens: {type: array, items: {$ref: '#/components/schemas/Token'}}}
    AuditEntry:
      type: object
      properties: {
        number: *int, at: *int, actor: *text, role: *text, proof: *text, peer: *text_or_null, action: *text,
        detail: *text_or_null, status: *int, hash: *text}
    Audit:
      type: object
      properties: {
        version: *int, next_after: *int_or_null, entries: {type: array, items: {$ref: '#/components/schemas/AuditEntry'}}}
    Verification:
      type: object
      properties: {
        version: *int, ok: *flag, entries: *int, head: *text_or_null, fault: *text_or_null}
