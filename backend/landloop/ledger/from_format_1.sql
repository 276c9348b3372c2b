-- Fills today's tables from those of format 1, which have been renamed to old_*. Each task's state is then
-- derived again from its reviews, at the marked line.

INSERT INTO schemes SELECT * FROM old_schemes;
INSERT INTO subsets SELECT * FROM old_subsets;
INSERT INTO labels SELECT *, '' FROM old_labels;
INSERT INTO models SELECT *, '[]' FROM old_models;
INSERT INTO trials SELECT * FROM old_trials;
INSERT INTO files SELECT * FROM old_files ORDER BY rowid;
INSERT INTO people SELECT * FROM old_people;
INSERT INTO sheets SELECT * FROM old_sheets;
INSERT INTO reopened SELECT * FROM old_reopened;

INSERT INTO projects (id, title, scheme, config, settings, synced_to, label_version, training_requested,
    next_rank, annotations)
SELECT * FROM old_projects;

-- A running job's manifest has the old names, so the job is planned again.
INSERT INTO jobs SELECT serial, id, project, lane, iif(state = 'running', 'lost', state), reason, started_at, ended_at
FROM old_jobs;

INSERT INTO groups
SELECT project, 'person', person, max(clock) FROM old_labels WHERE person != '' GROUP BY project, person UNION ALL
SELECT project, 'subset', subset, max(clock) FROM old_labels WHERE subset != '' GROUP BY project, subset;
-- A model whose labels have all moved to another name is retired by the next retrain.
INSERT OR IGNORE INTO groups SELECT project, kind, name, old_projects.clock + 1
FROM old_models JOIN old_projects ON id = project WHERE name != '';

INSERT INTO tasks (project, id, address, data, key, person, subset, boxes, stamp, annotations, marker, note_shown,
    fetched_from, image, size, boxes_size, state, status, reason, revision, prediction, score, failure, published,
    rank, request, urgent, tried, intent, note)
SELECT t.project, t.id, address, data, key, person, subset, boxes, stamp, annotations, marker, note_shown,
    iif(image = '', '', address), image, size, size,
    CASE WHEN status = 'deleted' THEN 'deleted' WHEN stage = 'unanswered' THEN 'waiting' WHEN stage NOT NULL THEN stage
        WHEN due THEN 'fitting' WHEN status = 'failed' THEN 'failed' WHEN score IS NULL THEN 'unfitted' ELSE 'fitted' END,
    iif(status = 'blank', 'unreviewed', status), iif(status = 'rejected' AND o.by_hand, 'by hand', ''), revision,
    coalesce(o.id, ''), iif(status = 'unreviewed', score, NULL), failure, published, rank,
    coalesce(w.review, o.answers, 0), coalesce(w.pinned, 0), coalesce(w.clock, 0), iif(stage = 'clearing', w.review, 0),
    note
FROM (SELECT *, iif(width, '[' || width || ', ' || height || ']', NULL) AS size FROM old_tasks) AS t
LEFT JOIN old_waiting AS w ON (w.project, w.task) = (t.project, t.id)
LEFT JOIN (SELECT project, task, id, answers, by_hand, max(serial) FROM old_offers GROUP BY project, task) AS o
    ON (o.project, o.task) = (t.project, t.id);

INSERT INTO predictions SELECT old.*, size FROM old_offers AS old
LEFT JOIN tasks ON (tasks.project, tasks.id) = (old.project, old.task);
INSERT INTO reviews SELECT old.*, verdict = 'rejected', coalesce((SELECT request FROM predictions
    WHERE (project, task, id) = (old.project, old.task, old.offer)), 0), size FROM old_reviews AS old
LEFT JOIN tasks ON (tasks.project, tasks.id) = (old.project, old.task);

-- Flags and dismissals become entries in their tasks' histories.
CREATE TABLE old_current AS SELECT project, task, clock FROM old_labels WHERE task NOT NULL AND lot NOT NULL;
CREATE INDEX old_current_by_task ON old_current (project, task, clock);
INSERT INTO reviews (project, task, verdict, reviewer, recorded_at, scheme)
SELECT project, task, iif(dismissed, 'dismissed', 'flagged'), checker, made_at, scheme
FROM old_checks NATURAL JOIN old_current JOIN projects ON id = project WHERE flagged ORDER BY serial;

-- derive

INSERT INTO checks SELECT serial, old.project, old.task, iif(old_current.clock, tasks.version, 0), old.author, checker,
    flagged, made_at
FROM old_checks AS old JOIN tasks ON (tasks.project, tasks.id) = (old.project, old.task)
LEFT JOIN old_current ON (old_current.project, old_current.task, old_current.clock) = (old.project, old.task, old.clock)
WHERE review IS NULL;

-- A verdict on a sheet still holds if its task had not changed since it was shown.
INSERT INTO tiles (sheet, task, project, prediction, version, author, mark, delivery, reason)
SELECT old.sheet, old.task, old.project, offer,
    CASE WHEN offer = '' THEN iif(old_current.clock = old.version, tasks.version, -1)
        ELSE iif(old_tasks.revision = old.version, tasks.revision, -1) END,
    old.author, mark, outcome, old.reason
FROM old_tiles AS old JOIN tasks ON (tasks.project, tasks.id) = (old.project, old.task)
JOIN old_tasks ON (old_tasks.project, old_tasks.id) = (old.project, old.task)
LEFT JOIN old_current ON (old_current.project, old_current.task) = (old.project, old.task) ORDER BY old.rowid;

UPDATE tasks SET sheet = old.sheet, held_until = old.held_until FROM old_tiles AS old
WHERE (old.project, old.task) = (tasks.project, tasks.id) AND mark NOT NULL AND outcome IS NULL;

-- An audit's findings stay on their tasks.
UPDATE tasks SET remark = old.note, note = old.note FROM old_tasks AS old
WHERE (old.project, old.id) = (tasks.project, tasks.id) AND tasks.state = 'finished'
AND old.note = json_extract(old.data, '$.audit_note');
