-- Format 3. `predictions` and `reviews` are append-only; `labels`, `counts` and each task's state follow
-- from them. Shapes are stored with the scheme and the image size that they were made under.

CREATE TABLE schemes (id INTEGER PRIMARY KEY, json TEXT NOT NULL UNIQUE);

CREATE TABLE projects (
    id INTEGER PRIMARY KEY,  -- Label Studio's
    title TEXT NOT NULL,
    scheme INTEGER NOT NULL REFERENCES schemes,
    config TEXT NOT NULL,
    settings TEXT NOT NULL,
    synced_to REAL NOT NULL DEFAULT 0,
    rolled_back INTEGER NOT NULL DEFAULT 0,  -- Label Studio has lost work, and we have not yet found it all
    label_version INTEGER NOT NULL DEFAULT 0,  -- counts label changes
    training_requested INTEGER NOT NULL DEFAULT 0,
    next_rank INTEGER NOT NULL DEFAULT 0,
    annotations INTEGER NOT NULL DEFAULT 0  -- the sum over its tasks
);

CREATE TABLE problems (
    project INTEGER, activity TEXT, message TEXT NOT NULL, PRIMARY KEY (project, activity)
) WITHOUT ROWID;

CREATE TABLE tasks (
    project INTEGER NOT NULL,
    id INTEGER NOT NULL,

    -- What Label Studio holds.
    address TEXT NOT NULL,
    data TEXT NOT NULL,
    key TEXT NOT NULL,  -- of the image, on tasks that we added
    person TEXT NOT NULL,
    subset TEXT NOT NULL,
    boxes TEXT NOT NULL,
    stamp TEXT NOT NULL DEFAULT '',  -- its updated_at and its totals when we last read it
    annotations INTEGER NOT NULL DEFAULT 0,  -- how many it had then, without skips
    marker INTEGER,  -- the id of its rank marker
    note_shown TEXT NOT NULL DEFAULT '',

    -- The image that we last fetched.
    fetched_from TEXT NOT NULL DEFAULT '',
    image TEXT NOT NULL DEFAULT '',
    size TEXT,
    boxes_size TEXT,  -- of the image that the boxes were given for

    -- The fields of loop.states.TaskState, written only by Tasks.apply.
    state TEXT NOT NULL DEFAULT 'fitting',
    status TEXT NOT NULL DEFAULT 'unreviewed',
    reason TEXT NOT NULL DEFAULT '',
    revision INTEGER NOT NULL DEFAULT 0,
    prediction TEXT NOT NULL DEFAULT '',
    score REAL,
    failure TEXT NOT NULL DEFAULT '',
    missing TEXT NOT NULL DEFAULT '',
    published INTEGER NOT NULL DEFAULT 0,
    rank REAL,
    request INTEGER NOT NULL DEFAULT 0,
    urgent INTEGER NOT NULL DEFAULT 0,
    tried INTEGER NOT NULL DEFAULT 0,
    intent INTEGER NOT NULL DEFAULT 0,
    retry_at REAL NOT NULL DEFAULT 0,
    obstacle TEXT NOT NULL DEFAULT '',
    version INTEGER NOT NULL DEFAULT 0,
    author INTEGER NOT NULL DEFAULT 0,
    remark TEXT NOT NULL DEFAULT '',
    sheet TEXT NOT NULL DEFAULT '',
    held_until REAL NOT NULL DEFAULT 0,
    aside_until REAL NOT NULL DEFAULT 0,
    note TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (project, id)
);
CREATE INDEX tasks_by_state ON tasks (project, state, id);
CREATE INDEX tasks_by_reason ON tasks (project, reason, id) WHERE reason != '';
CREATE INDEX tasks_by_key ON tasks (project, key) WHERE key != '';
CREATE INDEX tasks_present ON tasks (project, id, annotations, state) WHERE state != 'deleted';
CREATE INDEX tasks_unranked ON tasks (project, score, held_until, aside_until, subset, person, id, rank)
    WHERE score IS NOT NULL AND rank IS NULL;
CREATE INDEX tasks_ranked ON tasks (project, rank) WHERE score IS NOT NULL AND rank IS NOT NULL;
CREATE INDEX tasks_unpublished ON tasks (project, id) WHERE score IS NOT NULL AND NOT published;
CREATE INDEX tasks_waiting ON tasks (project, urgent DESC, tried) WHERE state = 'waiting';
CREATE INDEX tasks_noted ON tasks (project) WHERE note != note_shown;
CREATE INDEX tasks_aside ON tasks (project, aside_until) WHERE aside_until > 0;
CREATE INDEX tasks_incomplete ON tasks (project, id) WHERE missing != '' AND state = 'finished';
CREATE INDEX tasks_obstructed ON tasks (project) WHERE obstacle != '';

CREATE TABLE subsets (project INTEGER, name TEXT, PRIMARY KEY (project, name)) WITHOUT ROWID;

CREATE TABLE counts (
    project INTEGER, state TEXT, status TEXT, reason TEXT, tasks INTEGER NOT NULL,
    PRIMARY KEY (project, state, status, reason)
) WITHOUT ROWID;
CREATE TRIGGER count_new_task AFTER INSERT ON tasks BEGIN
    INSERT INTO counts VALUES (new.project, new.state, new.status, new.reason, 1)
    ON CONFLICT DO UPDATE SET tasks = tasks + 1;
END;
CREATE TRIGGER count_new_state AFTER UPDATE OF state, status, reason ON tasks BEGIN
    UPDATE counts SET tasks = tasks - 1
    WHERE (project, state, status, reason) = (old.project, old.state, old.status, old.reason);
    INSERT INTO counts VALUES (new.project, new.state, new.status, new.reason, 1)
    ON CONFLICT DO UPDATE SET tasks = tasks + 1;
END;
CREATE TRIGGER count_annotations AFTER UPDATE OF annotations ON tasks BEGIN
    UPDATE projects SET annotations = annotations + new.annotations - old.annotations WHERE id = new.project;
END;

CREATE TABLE predictions (
    serial INTEGER PRIMARY KEY,
    id TEXT NOT NULL,
    project INTEGER NOT NULL,
    task INTEGER NOT NULL,
    scope TEXT NOT NULL,
    generation INTEGER NOT NULL,
    label_version INTEGER NOT NULL,
    request INTEGER NOT NULL,
    by_hand INTEGER NOT NULL,
    made_at REAL NOT NULL,
    scheme INTEGER NOT NULL REFERENCES schemes,
    instances TEXT NOT NULL,
    size TEXT
);
CREATE INDEX predictions_by_task ON predictions (project, task);

CREATE TABLE reviews (
    serial INTEGER PRIMARY KEY,
    project INTEGER NOT NULL,
    task INTEGER NOT NULL,
    annotation INTEGER NOT NULL DEFAULT 0,
    verdict TEXT NOT NULL,
    prediction TEXT NOT NULL DEFAULT '',
    reviewer INTEGER NOT NULL,
    made_at REAL NOT NULL DEFAULT 0,
    recorded_at REAL NOT NULL,
    touched TEXT NOT NULL DEFAULT '[]',
    drags INTEGER NOT NULL DEFAULT 0,
    seconds REAL NOT NULL DEFAULT 0,
    by_hand INTEGER NOT NULL DEFAULT 0,
    via TEXT NOT NULL DEFAULT '',
    scheme INTEGER NOT NULL REFERENCES schemes,
    instances TEXT NOT NULL DEFAULT '[]',
    original BLOB,  -- the annotation's result as Label Studio gave it: JSON, zlib
    ticked INTEGER NOT NULL DEFAULT 0,
    request INTEGER NOT NULL DEFAULT 0,
    size TEXT
);
CREATE INDEX reviews_by_task ON reviews (project, task);
CREATE INDEX reviews_by_project ON reviews (project);

CREATE TABLE labels (
    project INTEGER NOT NULL,
    key TEXT NOT NULL,
    task INTEGER,  -- NULL for an image that came annotated
    image TEXT NOT NULL,
    person TEXT NOT NULL,
    subset TEXT NOT NULL,
    fields TEXT NOT NULL,
    created_version INTEGER NOT NULL,  -- the project's label version when it was first set
    version INTEGER NOT NULL,  -- and when it last changed
    changed_at REAL NOT NULL,
    sample_key REAL,  -- NULL once withdrawn
    scheme INTEGER NOT NULL REFERENCES schemes,
    instances TEXT NOT NULL,
    source TEXT NOT NULL DEFAULT '',  -- the dataset that it came annotated in
    PRIMARY KEY (project, key)
);
CREATE INDEX labels_by_version ON labels (project, version);
CREATE INDEX labels_by_sample_key ON labels (project, sample_key);
CREATE INDEX labels_by_person ON labels (project, person, sample_key);
CREATE INDEX labels_by_subset ON labels (project, subset, sample_key);
CREATE INDEX labels_imported ON labels (project, sample_key) WHERE task IS NULL;
CREATE INDEX labels_withdrawn ON labels (project, version) WHERE sample_key IS NULL;

-- The label version at which each person and subset last gained, changed or lost a label.
CREATE TABLE groups (
    project INTEGER, scope TEXT, name TEXT, version INTEGER NOT NULL, PRIMARY KEY (project, scope, name)
) WITHOUT ROWID;

CREATE TABLE models (
    project INTEGER NOT NULL,
    scope TEXT NOT NULL,
    name TEXT NOT NULL,  -- of the subset or person
    generation INTEGER NOT NULL,
    scheme INTEGER NOT NULL REFERENCES schemes,
    file TEXT NOT NULL,
    labels INTEGER NOT NULL,
    label_version INTEGER NOT NULL,
    full_version INTEGER NOT NULL,  -- the label version at the last full retrain
    calibration TEXT NOT NULL,
    made_at REAL NOT NULL,
    left_out TEXT NOT NULL,
    PRIMARY KEY (project, scope, name, generation)
) WITHOUT ROWID;

-- Another model's predictions, by image.
CREATE TABLE external (
    project INTEGER NOT NULL,
    key TEXT NOT NULL,  -- the image's digest, or else its path
    path TEXT NOT NULL,
    name TEXT NOT NULL,
    size TEXT,
    generation INTEGER NOT NULL,
    scheme INTEGER NOT NULL REFERENCES schemes,
    instances TEXT NOT NULL,
    PRIMARY KEY (project, key)
);
CREATE INDEX external_by_name ON external (project, name, generation);

CREATE TABLE trials (
    serial INTEGER PRIMARY KEY, project INTEGER NOT NULL, shown TEXT NOT NULL, errors TEXT NOT NULL
);
CREATE INDEX trials_by_project ON trials (project);

CREATE TABLE jobs (
    serial INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    project INTEGER NOT NULL,
    queue TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'running',
    reason TEXT NOT NULL DEFAULT '',
    started_at REAL NOT NULL,
    ended_at REAL
);
CREATE INDEX jobs_by_queue ON jobs (project, queue);
CREATE INDEX jobs_running ON jobs (project, queue) WHERE state = 'running';

-- The user's own files, and the key of each one's copy in the store.
CREATE TABLE files (
    path TEXT NOT NULL, name TEXT NOT NULL, stat TEXT NOT NULL, digest TEXT NOT NULL, key TEXT NOT NULL,
    PRIMARY KEY (path, name)
);
CREATE INDEX files_by_key ON files (key);
CREATE INDEX files_by_digest ON files (digest);

-- The fields that the user's list or options last gave an image. They reach its task only when they change,
-- so that running a command again does not undo an edit in Label Studio.
CREATE TABLE given (project INTEGER, key TEXT, fields TEXT NOT NULL, PRIMARY KEY (project, key)) WITHOUT ROWID;

CREATE TABLE people (id INTEGER PRIMARY KEY, name TEXT NOT NULL);

-- What a running server last said of itself.
CREATE TABLE heartbeat (id INTEGER PRIMARY KEY CHECK (id = 1), at REAL NOT NULL, workers INTEGER NOT NULL);

-- The review sheet and quality control.

CREATE TABLE sheets (
    id TEXT PRIMARY KEY,
    project INTEGER NOT NULL,
    tab_id TEXT NOT NULL,  -- the browser tab that it was assigned to
    reviewer INTEGER NOT NULL,
    assigned_at REAL NOT NULL,
    decided_at REAL,  -- NULL until Enter, and again after an undo
    seconds REAL NOT NULL DEFAULT 0,  -- for each task
    sealed INTEGER NOT NULL DEFAULT 0  -- it can no longer be undone
);
CREATE INDEX sheets_undecided ON sheets (project, assigned_at) WHERE decided_at IS NULL;

CREATE TABLE tiles (
    sheet TEXT NOT NULL REFERENCES sheets,
    task INTEGER NOT NULL,
    project INTEGER NOT NULL,
    prediction TEXT NOT NULL,  -- the fit that was shown, or '' for finished work
    version INTEGER NOT NULL,  -- the task's revision, or the finished work's version
    author INTEGER NOT NULL,  -- of the finished work
    mark TEXT,
    delivery TEXT,  -- NULL while the mark waits to be written
    reason TEXT NOT NULL DEFAULT '',  -- why Label Studio last refused it
    retry_at REAL NOT NULL DEFAULT 0,

    -- A task that is opened in the editor is the one tile of a sheet. On other tiles these are NULL.
    seen INTEGER,  -- the serial of the task's last entry in `reviews` when it was opened
    step INTEGER,  -- counts the page's messages, so that a late one changes nothing
    scheme INTEGER REFERENCES schemes,
    size TEXT,
    instances TEXT,  -- the person's work, until Label Studio has it
    drafts TEXT,  -- the step of each of their unsaved edits of the task when it was opened, newest first
    PRIMARY KEY (sheet, task)
);
CREATE INDEX tiles_by_delivery ON tiles (project, delivery) WHERE mark IS NOT NULL;
CREATE INDEX tiles_unsaved ON tiles (project, task) WHERE instances IS NOT NULL;

CREATE TABLE checks (
    serial INTEGER PRIMARY KEY,
    project INTEGER NOT NULL,
    task INTEGER NOT NULL,
    version INTEGER NOT NULL,  -- of the work that was checked: the check lapses when the shapes change
    author INTEGER NOT NULL,
    checker INTEGER NOT NULL,
    flagged INTEGER NOT NULL,
    made_at REAL NOT NULL
);
CREATE INDEX checks_by_task ON checks (project, task, version);

CREATE TABLE reopened (
    project INTEGER, task INTEGER, author INTEGER NOT NULL, PRIMARY KEY (project, task)
) WITHOUT ROWID;

-- These two hold all that the pages' figures need, so that no shapes are read for them.
CREATE INDEX reviews_figures
    ON reviews (project, task, prediction, reviewer, annotation, verdict, via, drags, seconds, made_at);
CREATE INDEX tasks_figures ON tasks (project, status, subset, person, id, reason);
