-- What a shared lab's server does for itself. The database's owner installs this, and nobody else can alter it.
-- The lab's tables are in the schema `public`. Their shape, and who may write to each, come in a layout, which is
-- data and never SQL (engine/store/postgresql/layout.py). So a manager can restore or upgrade a lab without being
-- able to run anything as its owner. Every function fixes its search path, for the same reason.

-- Which release's functions these are. `engine/store/postgresql/functions.py` replaces those of an earlier edition.
CREATE FUNCTION ovscreen.edition() RETURNS integer LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT 2
$$;

-- Who is asking

CREATE FUNCTION ovscreen.refuse(what text, advice text DEFAULT 'Nothing has been changed.') RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE EXCEPTION USING ERRCODE = 'OV001', MESSAGE = what, HINT = advice;
END $$;

CREATE FUNCTION ovscreen.owner() RETURNS text LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT pg_get_userbyid(nspowner)::text FROM pg_namespace WHERE nspname = 'ovscreen'
$$;

CREATE FUNCTION ovscreen.my_role() RETURNS ovscreen.role
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN coalesce(
        (SELECT role FROM ovscreen.members WHERE account = session_user::text),
        (SELECT 'manager'::ovscreen.role WHERE pg_has_role(session_user, ovscreen.owner(), 'MEMBER'))
    );
END $$;

-- `roles` lists those that may, the least first. Roles are never compared, since the link's is neither high nor low.
CREATE FUNCTION ovscreen.require(roles jsonb, act text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT coalesce(roles ? ovscreen.my_role()::text, false) THEN
        PERFORM ovscreen.refuse(format('The account %s may not %s: that needs a %s.', session_user, act, roles->>0));
    END IF;
END $$;

-- The audit trail

-- One change at a time, as in a lab folder, and one run of letters. `server.py` takes its turn before it reads anything.
-- The lock is on a row that only this function reaches, since any connection at all can take an advisory lock.
CREATE TABLE IF NOT EXISTS ovscreen.turns (work text PRIMARY KEY);
INSERT INTO ovscreen.turns VALUES ('change'), ('letters') ON CONFLICT DO NOTHING;
REVOKE ALL ON ovscreen.turns FROM PUBLIC;

CREATE FUNCTION ovscreen.take_turn(wanted text DEFAULT 'change') RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF ovscreen.my_role() IS NULL THEN
        PERFORM ovscreen.refuse(format('%s is not one of the lab''s people.', session_user), 'Ask a manager.');
    END IF;
    PERFORM FROM ovscreen.turns WHERE work = wanted FOR UPDATE;
    IF NOT FOUND THEN
        PERFORM ovscreen.refuse('The table ovscreen.turns has lost a row.', 'Tell your IT department.');
    END IF;
END $$;

-- As Python's json.dumps writes it, so that a seal is the same whichever side makes it.
CREATE FUNCTION ovscreen.ascii_json(plain text) RETURNS text
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF plain !~ '[^ -~]' THEN
        RETURN to_json(plain)::text;
    END IF;
    RETURN (
        SELECT string_agg(
            CASE
                WHEN code < 127 THEN letter
                WHEN code < 65536 THEN E'\\u' || lpad(to_hex(code), 4, '0')
                ELSE E'\\u' || to_hex(55232 + code / 1024) || E'\\u' || to_hex(56320 + code % 1024)
            END, '' ORDER BY place)
        FROM string_to_table(to_json(plain)::text, NULL) WITH ORDINALITY AS letters (letter, place), ascii(letter) AS code
    );
END $$;

-- The record as the next in the trail: numbered, and sealed over the one before.
CREATE FUNCTION ovscreen.chained(latest public.audit) RETURNS public.audit
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    previous public.audit;
BEGIN
    SELECT * INTO previous FROM public.audit ORDER BY id DESC LIMIT 1;
    latest.id := coalesce(previous.id, 0) + 1;
    latest.seal := encode(sha256(convert_to('[' || concat_ws(', ',
        ovscreen.ascii_json(coalesce(previous.seal, '')), latest.id, ovscreen.ascii_json(latest.at),
        ovscreen.ascii_json(latest.account), ovscreen.ascii_json(latest.person), ovscreen.ascii_json(latest.kind),
        ovscreen.ascii_json(latest.patient_id), ovscreen.ascii_json(latest.summary), ovscreen.ascii_json(latest.reason),
        ovscreen.ascii_json(nullif(latest.permission, ''))
    ) || ']', 'UTF8')), 'hex');
    RETURN latest;
END $$;

-- The account and the instant are the server's. Only the time zone in which it is written is the client's.
CREATE FUNCTION ovscreen.stamp() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    zone text := coalesce(substring(NEW.at FROM '[+-](?:0[0-9]|1[0-4]):[0-5][0-9]$'), '+00:00');
    unstorable text := E'[\\x01-\\x1f]';
BEGIN
    PERFORM ovscreen.take_turn();
    NEW.at := to_char(clock_timestamp() AT TIME ZONE zone::interval, 'YYYY-MM-DD"T"HH24:MI:SS') || zone;
    NEW.account := session_user;
    NEW.person := coalesce((SELECT name FROM public.people WHERE account = NEW.account), '');
    NEW.person := regexp_replace(NEW.person, unstorable, ' ', 'g');
    NEW.patient_id := regexp_replace(NEW.patient_id, unstorable, ' ', 'g');
    NEW.summary := regexp_replace(NEW.summary, unstorable, ' ', 'g');
    NEW.reason := regexp_replace(NEW.reason, unstorable, ' ', 'g');
    RETURN ovscreen.chained(NEW);
END $$;
CREATE TRIGGER stamp BEFORE INSERT ON public.audit FOR EACH ROW EXECUTE FUNCTION ovscreen.stamp();

CREATE FUNCTION ovscreen.require_seal() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM public.seals WHERE id = NEW.id) THEN
        PERFORM ovscreen.refuse('A lab is changed only through OvScreen, which seals each change.');
    END IF;
    RETURN NULL;
END $$;

-- A record that only tells of something, such as an export, is sealed here as in engine/store/seals.py. So nobody can
-- make a sound lab fail its check. Any other seal is its writer's, which is how a row that was written by hand shows.
CREATE FUNCTION ovscreen.stamp_seal() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    of_its_women text;
    name text;
    naming text;
    has_rows boolean;
BEGIN
    SELECT coalesce(encode(sha256(convert_to(
        'audit_women,' || string_agg(format('[%1$s,%2$s,%1$s,%3$s]', added_by, id, woman_id), ',' ORDER BY id), 'UTF8'
    )), 'hex'), '') INTO of_its_women FROM public.audit_women WHERE added_by = NEW.id;
    IF (NEW.added, NEW.retired) = (of_its_women, '') THEN
        RETURN NEW;
    END IF;
    FOR name, naming IN
        SELECT laid_out.name, its_column FROM ovscreen.laid_out(),
            LATERAL (VALUES (1, shape->>'added_by'), (2, shape->'updated'->>0)) AS columns (place, its_column)
        WHERE shape->>'added_by' IS NOT NULL AND its_column IS NOT NULL AND laid_out.name NOT IN ('audit_women', 'seals')
        ORDER BY place, laid_out.name NOT IN ('reports', 'imports', 'events')  -- the likeliest first
    LOOP
        EXECUTE format('SELECT EXISTS (SELECT FROM public.%I WHERE %I = $1)', name, naming) INTO has_rows USING NEW.id;
        IF has_rows THEN
            RETURN NEW;
        END IF;
    END LOOP;
    NEW.added := of_its_women;
    NEW.retired := '';
    RETURN NEW;
END $$;

-- For what the server itself does, which adds no rows.
CREATE FUNCTION ovscreen.record(kind text, permission text, summary text, client_time text) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    INSERT INTO public.audit VALUES (0, client_time, '', '', kind, '', summary, '', '', permission);
$$;

-- Whether the asker made this audit record, in the transaction that is under way.
CREATE FUNCTION ovscreen.is_under_way(change bigint) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM public.audit
        WHERE id = change AND xmin = pg_current_xact_id()::xid AND account = session_user::text
    );
END $$;

-- Whether rows can still be written under it.
CREATE FUNCTION ovscreen.is_open(change bigint) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ovscreen.is_under_way(change) AND NOT EXISTS (SELECT FROM public.seals WHERE id = change);
END $$;

CREATE FUNCTION ovscreen.refuse_unaudited(table_name text) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT ovscreen.refuse(format('A write to %s needs an audit record of its own, which OvScreen makes.', table_name))
$$;

-- What grants alone cannot say

CREATE FUNCTION ovscreen.require_within(its_limit jsonb, written text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM ovscreen.require(coalesce(its_limit->'by_value'->written, its_limit->'otherwise'), its_limit->>'act');
END $$;

-- Its arguments are the column that names the change, or nothing; the table's limits; and whether it counts its keys.
CREATE FUNCTION ovscreen.guard_added() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    mine text := ovscreen.my_role();
    each_limit jsonb;
    written text;
    is_wrong boolean;
BEGIN
    IF TG_ARGV[0] != '' THEN
        EXECUTE format(
            'SELECT bool_or(NOT ovscreen.%I(change)) FROM (SELECT DISTINCT %I AS change FROM added) AS named',
            CASE WHEN TG_TABLE_NAME = 'seals' THEN 'is_under_way' ELSE 'is_open' END, TG_ARGV[0]
        ) INTO is_wrong;
        IF is_wrong THEN
            PERFORM ovscreen.refuse_unaudited(TG_TABLE_NAME);
        END IF;
    END IF;
    IF TG_ARGV[2]::boolean THEN  -- the latest row is known by its key, and the highest of all would leave no next one
        EXECUTE format(
            'SELECT last - total != coalesce((SELECT max(id) FROM public.%I WHERE id < first), 0) '
            'FROM (SELECT min(id), max(id), count(*) FROM added) AS keys (first, last, total) WHERE total > 0',
            TG_TABLE_NAME
        ) INTO is_wrong;
        IF is_wrong THEN
            PERFORM ovscreen.refuse(format('A new row of %s takes the next key.', TG_TABLE_NAME));
        END IF;
    END IF;
    FOR each_limit IN SELECT jsonb_array_elements(TG_ARGV[1]::jsonb) LOOP
        CONTINUE WHEN each_limit->'otherwise' ? mine;
        FOR written IN EXECUTE format('SELECT DISTINCT coalesce(%I::text, '''') FROM added', each_limit->>'column') LOOP
            IF each_limit->'once'->written ? mine THEN
                EXECUTE format('SELECT count(*) > 1 FROM public.%I WHERE %I = $1', TG_TABLE_NAME, each_limit->>'column')
                INTO is_wrong USING written;
                CONTINUE WHEN NOT is_wrong;
            END IF;
            PERFORM ovscreen.require_within(each_limit, written);
        END LOOP;
    END LOOP;
    RETURN NULL;
END $$;

-- Its arguments are the column that names the change, the roles that may bring a row back, and the limits.
CREATE FUNCTION ovscreen.guard_retired() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    was jsonb := to_jsonb(OLD);
    retired_by bigint := to_jsonb(NEW)->>TG_ARGV[0];
    each_limit jsonb;
BEGIN
    IF (was->>TG_ARGV[0] IS NULL) = (retired_by IS NULL) OR retired_by IS NULL AND TG_ARGV[1] = '[]' THEN
        PERFORM ovscreen.refuse(format('A row of %s is retired once, and never edited.', TG_TABLE_NAME));
    END IF;
    IF NOT ovscreen.is_open(coalesce(retired_by, (SELECT max(id) FROM public.audit))) THEN
        PERFORM ovscreen.refuse_unaudited(TG_TABLE_NAME);
    END IF;
    IF retired_by IS NULL THEN
        PERFORM ovscreen.require(TG_ARGV[1]::jsonb, 'bring back a retired record');
    END IF;
    IF TG_TABLE_NAME = 'entries' AND ovscreen.my_role() = 'link' THEN  -- a final result settles a row that was held
        IF was->>'held_cause' = '' THEN
            PERFORM ovscreen.require('["scientist"]', 'amend a record');
        END IF;
        RETURN NEW;
    END IF;
    FOR each_limit IN SELECT jsonb_array_elements(TG_ARGV[2]::jsonb) LOOP
        PERFORM ovscreen.require_within(each_limit, coalesce(was->>(each_limit->>'column'), ''));
    END LOOP;
    RETURN NEW;
END $$;

-- For a table whose rows do not name their change, such as the worklist.
CREATE FUNCTION ovscreen.guard_unnamed() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT ovscreen.is_under_way((SELECT max(id) FROM public.audit)) THEN
        PERFORM ovscreen.refuse_unaudited(TG_TABLE_NAME);
    END IF;
    RETURN NULL;
END $$;

CREATE FUNCTION ovscreen.guard_own_name() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF coalesce(NEW.account, OLD.account) != session_user::text THEN
        PERFORM ovscreen.refuse('An account sets only its own name.');
    END IF;
    RETURN NULL;
END $$;

-- Every key of the woman who has this one, through any merges.
CREATE FUNCTION ovscreen.merged_with(woman bigint) RETURNS bigint[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(
        WITH RECURSIVE hers (key) AS (
            SELECT woman
            UNION SELECT dropped_id + kept_id - key FROM public.merges JOIN hers ON key IN (dropped_id, kept_id)
            WHERE retired_by IS NULL
        ) SELECT key FROM hers
    );
END $$;

CREATE FUNCTION ovscreen.keys_of(patient_id text) RETURNS bigint[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ovscreen.merged_with((
        SELECT woman_id FROM public.identifiers WHERE kind = 'hospital' AND value = patient_id AND retired_by IS NULL
    ));
END $$;

-- The link answers no call of its own accord. It may only apply what a person has recorded of that woman: an event that
-- can answer such a call, and that came after it, or her diagnosis. The argument gives the kinds of event.
CREATE FUNCTION ovscreen.guard_answered() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    called record;
    her_keys bigint[];
BEGIN
    IF ovscreen.my_role() != 'link' THEN
        RETURN NULL;
    END IF;
    SELECT * INTO called FROM public.calls WHERE id = NEW.call_id;
    her_keys := ovscreen.merged_with(called.woman_id);
    IF NOT EXISTS (
        SELECT FROM public.events JOIN public.audit ON audit.id = added_by
        WHERE added_by = NEW.answered_by AND woman_id = ANY (her_keys) AND retired_by IS NULL
            AND permission NOT IN ('recall', 'contact')
            AND CASE
                WHEN added_by = called.scan_id THEN events.kind = 'scan-normal'  -- now judged with a later sample
                ELSE added_by > called.raised_by
                    AND coalesce(TG_ARGV[0]::jsonb->called.call_for, TG_ARGV[0]::jsonb->'scan') ? events.kind
            END
    ) AND NOT EXISTS (
        SELECT FROM public.entries
        WHERE woman_id = ANY (her_keys) AND retired_by IS NULL AND held_cause = '' AND outcome = 'case'
    ) THEN
        PERFORM ovscreen.require('["clinician"]', 'answer or close a request');
    END IF;
    RETURN NULL;
END $$;

-- Whoever changes a woman writes her row of the worklist. These two keep that from standing in for a signature, or
-- for an answer.
CREATE FUNCTION ovscreen.guard_issued() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    her_keys bigint[] := ovscreen.keys_of(NEW.patient_id);
BEGIN
    IF NOT EXISTS (SELECT FROM public.reports WHERE woman_id = ANY (her_keys) AND basis = NEW.basis) THEN
        PERFORM ovscreen.refuse('A report is listed as issued only once it has been signed.');
    END IF;
    RETURN NULL;
END $$;

-- It follows a row that leaves the worklist, and an ID that is retired. Both are checked for every woman who has ever
-- had that ID, so it is no way off the list to take hers away, or to give it to another. Its arguments are the code of
-- the need for a scan, and the column with the ID.
CREATE FUNCTION ovscreen.guard_called() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    her_id text := to_jsonb(OLD)->>TG_ARGV[1];
    her_keys bigint[];
BEGIN
    FOR her_keys IN
        SELECT ovscreen.merged_with(woman_id) FROM (  -- each half has its index
            SELECT woman_id FROM public.identifiers WHERE kind = 'hospital' AND value = her_id AND retired_by IS NULL
            UNION SELECT woman_id FROM public.identifiers WHERE value = her_id AND retired_by IS NOT NULL
        ) AS holders
    LOOP
        IF EXISTS (
            SELECT FROM public.calls WHERE woman_id = ANY (her_keys) AND (
                SELECT state FROM public.call_steps WHERE call_id = calls.id ORDER BY id + 0 DESC LIMIT 1
            ) IN ('open', 'cause-gone')
        ) AND NOT EXISTS (
            SELECT FROM public.identifiers JOIN public.worklist ON patient_id = value
            WHERE woman_id = ANY (her_keys) AND kind = 'hospital' AND retired_by IS NULL AND need >= TG_ARGV[0]::bigint
        ) THEN
            PERFORM ovscreen.refuse('A woman stays on the list until her call has been answered.');
        END IF;
    END LOOP;
    RETURN NULL;
END $$;

-- A day's grace, since the letter's date is that of its sender's time zone.
CREATE FUNCTION ovscreen.guard_letter_date() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NEW.day > extract(epoch FROM clock_timestamp()) / 86400 + 1 THEN
        PERFORM ovscreen.refuse('By the server''s clock, that letter is dated in the future.', 'Put this computer''s clock right.');
    END IF;
    RETURN NEW;
END $$;

-- The rule of engine/store/second_person.py. Its arguments are the codes of a Severe standing and a Severe category.
-- What the report says of itself can only make the rule apply.
CREATE FUNCTION ovscreen.guard_second_person() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    her_keys bigint[] := ovscreen.keys_of(NEW.patient_id);
    is_severe boolean;
BEGIN
    IF NOT coalesce(NEW.woman_id = ANY (her_keys), false) THEN
        PERFORM ovscreen.refuse('A report is filed under the woman whose ID it has.');
    END IF;
    IF NOT EXISTS (SELECT FROM public.settings WHERE key = 'second_person' AND value = 'true' AND retired_by IS NULL) THEN
        RETURN NEW;
    END IF;
    is_severe := NEW.standing = TG_ARGV[0]::bigint OR EXISTS (
        SELECT FROM public.identifiers JOIN public.worklist ON patient_id = value
        WHERE woman_id = ANY (her_keys) AND retired_by IS NULL AND standing = TG_ARGV[0]::bigint
    ) OR coalesce((
        SELECT managed_as = TG_ARGV[1]::bigint FROM public.risks JOIN public.entries ON entries.id = entry_id
        WHERE woman_id = ANY (her_keys) AND risks.retired_by IS NULL
        ORDER BY coalesce(day, age) DESC, managed_as LIMIT 1
    ), false);
    IF EXISTS (
        SELECT FROM public.audit WHERE account = session_user::text AND id IN (
            SELECT max(results.added_by) FROM public.results JOIN public.entries ON entries.id = entry_id
            WHERE is_severe AND woman_id = ANY (her_keys) AND results.retired_by IS NULL AND entries.retired_by IS NULL
            UNION SELECT max(added_by) FROM public.report_changes JOIN public.reports ON reports.id = report_id
            WHERE woman_id = ANY (her_keys) AND retired_by IS NULL AND replaced_by IS NULL
        )
    ) THEN
        PERFORM ovscreen.refuse('A second person must authorise this report.');
    END IF;
    RETURN NEW;
END $$;
