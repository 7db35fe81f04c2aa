-- Make the lab's tables afresh from a layout: to start, move, restore or upgrade it. One transaction calls
-- `clear_tables`, loads the rows, and calls `guard_tables`. The audit trail and the people's names stay.

-- A key as SQLite gives it, so that a lab's rows are numbered alike in either kind of database.
CREATE FUNCTION ovscreen.next_key(table_name text) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    highest bigint;
BEGIN
    EXECUTE format('SELECT max(id) FROM public.%I', table_name) INTO highest;
    RETURN coalesce(highest, 0) + 1;
END $$;

CREATE FUNCTION ovscreen.quoted(names jsonb, suffix text DEFAULT '') RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT string_agg(quote_ident(name) || suffix, ', ' ORDER BY place)
    FROM jsonb_array_elements_text(names) WITH ORDINALITY AS listed (name, place)
$$;

CREATE FUNCTION ovscreen.laid_out() RETURNS TABLE (name text, shape jsonb)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT shape->>'name', shape FROM ovscreen.layout, jsonb_array_elements(tables) AS shape
$$;

-- Give an account what its role may do and no more. With no role, that is nothing.
CREATE FUNCTION ovscreen.grant_role(account text, role ovscreen.role) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    name text;
    shape jsonb;
BEGIN
    EXECUTE format(
        CASE WHEN role IS NULL THEN 'REVOKE ALL ON DATABASE %I FROM %I' ELSE 'GRANT CONNECT ON DATABASE %I TO %I' END,
        current_database(), account
    );
    FOR name, shape IN SELECT * FROM ovscreen.laid_out() LOOP
        EXECUTE format('REVOKE ALL ON public.%I FROM %I', name, account);
        CONTINUE WHEN role IS NULL;
        EXECUTE format('GRANT SELECT ON public.%I TO %I', name, account);
        IF shape->'add' ? role::text THEN
            EXECUTE format('GRANT INSERT ON public.%I TO %I', name, account);
        END IF;
        CONTINUE WHEN name = 'audit';  -- whatever a layout says
        IF shape->'update' ? role::text THEN
            EXECUTE format('GRANT UPDATE (%s) ON public.%I TO %I', ovscreen.quoted(shape->'updated'), name, account);
        END IF;
        IF shape->'delete' ? role::text THEN
            EXECUTE format('GRANT DELETE ON public.%I TO %I', name, account);
        END IF;
    END LOOP;
END $$;

-- Let in the lab's people and nobody else. The owner runs this by hand where a dump has lost the rights.
CREATE FUNCTION ovscreen.set_rights() RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT pg_has_role(ovscreen.owner(), 'USAGE') THEN
        PERFORM ovscreen.refuse(format('Only %s, which owns the database, can set its rights.', ovscreen.owner()));
    END IF;
    EXECUTE format('REVOKE ALL ON DATABASE %I FROM PUBLIC', current_database());
    REVOKE CREATE ON SCHEMA public FROM PUBLIC;
    GRANT USAGE ON SCHEMA public, ovscreen TO PUBLIC;
    GRANT SELECT ON ovscreen.members, ovscreen.layout TO PUBLIC;
    PERFORM ovscreen.grant_role(account, role) FROM ovscreen.members JOIN pg_roles ON rolname = account;
END $$;

-- `brought` are the records of the incoming lab after `shared`, the last that it has in common with this one. Its rows
-- name them by number, so they keep their numbers. This lab's later records follow them, word for word; if none is
-- brought, those are left exactly as they were. Returns what the replacement's own record must say of that.
CREATE FUNCTION ovscreen.join_trails(shared bigint, brought jsonb) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    later public.audit[] := ARRAY(SELECT audit FROM public.audit WHERE id > shared ORDER BY id);
    last_brought bigint;
    each_record public.audit;
BEGIN
    IF jsonb_array_length(brought) = 0 THEN
        RETURN '';
    END IF;
    ALTER TABLE public.audit DISABLE TRIGGER stamp;
    DELETE FROM public.audit WHERE id > shared;
    FOR each_record IN SELECT * FROM jsonb_populate_recordset(NULL::public.audit, brought) LOOP
        IF ovscreen.chained(each_record) IS DISTINCT FROM each_record THEN
            PERFORM ovscreen.refuse(
                format('The incoming audit trail has been altered outside OvScreen, at record %s.', each_record.id)
            );
        END IF;
        INSERT INTO public.audit SELECT each_record.*;
        last_brought := each_record.id;
    END LOOP;
    -- One that an earlier restore renumbered may have just come back, and is not kept twice.
    FOR each_record IN
        WITH wordings AS (
            SELECT is_ours, (whole).id, whole, to_jsonb(whole) - 'id' - 'seal' AS words FROM (
                SELECT true, ours FROM unnest(later) AS ours
                UNION ALL SELECT false, audit FROM public.audit WHERE id > shared AND cardinality(later) > 0
            ) AS both_trails (is_ours, whole)
        ), counted AS (
            SELECT *, row_number() OVER (PARTITION BY words, is_ours ORDER BY id) AS nth,
                count(*) FILTER (WHERE NOT is_ours) OVER (PARTITION BY words) AS times_brought
            FROM wordings
        ) SELECT (whole).* FROM counted WHERE is_ours AND nth > times_brought ORDER BY id
    LOOP
        each_record := ovscreen.chained(each_record);
        INSERT INTO public.audit SELECT each_record.*;
    END LOOP;
    ALTER TABLE public.audit ENABLE TRIGGER stamp;
    RETURN format(' Audit records %s to %s came with it.', shared + 1, last_brought) || CASE
        WHEN later = '{}' THEN ''
        ELSE format(' Those that the lab had from %s on are kept, and numbered after them.', shared + 1)
    END;
END $$;

-- `own_record` gives the kind, permission, summary and time zone of the record of this replacement.
CREATE FUNCTION ovscreen.clear_tables(new_layout jsonb, shared bigint, brought jsonb, own_record jsonb) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    types jsonb := '{"integer": "bigint", "number": "double precision", "text": "text COLLATE \"C\"",
        "truth": "boolean", "bytes": "bytea"}';
    name text;
    shape jsonb;
    of_the_trail text;
BEGIN
    PERFORM ovscreen.require('["manager"]', 'restore or upgrade the lab');
    PERFORM ovscreen.take_turn();
    LOCK TABLE public.audit;  -- every reading starts by sharing this lock, so none sees the tables empty
    IF (EXISTS (SELECT FROM public.audit) OR brought != '[]' OR own_record IS NOT NULL)
        AND coalesce(own_record->>'kind', '') NOT IN ('restore', 'safe keeping') THEN
        PERFORM ovscreen.refuse_unaudited('every table');
    END IF;
    DROP TRIGGER IF EXISTS guard_added ON public.audit;
    DROP TRIGGER IF EXISTS require_seal ON public.audit;
    ALTER TABLE public.audit ENABLE TRIGGER stamp;  -- in case its owner has left it off
    FOR name IN SELECT laid_out.name FROM ovscreen.laid_out() WHERE laid_out.name NOT IN ('audit', 'people') LOOP
        EXECUTE format('DROP TABLE IF EXISTS public.%I CASCADE', name);
    END LOOP;
    UPDATE ovscreen.layout SET tables = new_layout;
    FOR name, shape IN SELECT * FROM ovscreen.laid_out() WHERE laid_out.name NOT IN ('audit', 'people') LOOP
        EXECUTE format('CREATE TABLE public.%I (%s)', name, (
            SELECT string_agg(concat_ws(' ',
                quote_ident(c->>'name'), types->>(c->>'type'),
                CASE WHEN NOT (c->'nullable')::boolean THEN 'NOT NULL' END,
                CASE WHEN (c->'is_counted')::boolean THEN format('DEFAULT ovscreen.next_key(%L)', name) END,
                'DEFAULT ' || quote_literal(c->>'default')
            ), ', ' ORDER BY place)
            FROM jsonb_array_elements(shape->'columns') WITH ORDINALITY AS columns (c, place)
        ));
        EXECUTE format('REVOKE ALL ON public.%I FROM PUBLIC', name);
        EXECUTE format('GRANT SELECT, INSERT ON public.%I TO %I', name, session_user);
    END LOOP;
    of_the_trail := ovscreen.join_trails(shared, brought);
    IF own_record IS NOT NULL THEN
        PERFORM ovscreen.record(
            own_record->>'kind', own_record->>'permission',
            CASE WHEN of_the_trail = '' THEN own_record->>'summary' ELSE rtrim(own_record->>'summary', '.') || '.' END
                || of_the_trail,
            own_record->>'at'
        );
    END IF;
END $$;

CREATE FUNCTION ovscreen.index_table(name text, shape jsonb) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    part jsonb;
BEGIN
    EXECUTE format('ALTER TABLE public.%I ADD PRIMARY KEY (%s)', name, ovscreen.quoted(shape->'key'));
    FOR part IN SELECT jsonb_array_elements(shape->'indexes') LOOP
        EXECUTE format(
            'CREATE %s INDEX ON public.%I (%s) %s',
            CASE WHEN (part->'is_unique')::boolean THEN 'UNIQUE' END, name,
            ovscreen.quoted(part->'columns', CASE WHEN (part->'is_by_date')::boolean THEN ' NULLS FIRST' ELSE '' END),
            coalesce(
                'WHERE ' || quote_ident(part->>'without') || ' IS NULL',
                'WHERE ' || quote_ident(part->>'with') || ' IS NOT NULL'
            )
        );
    END LOOP;
END $$;

CREATE FUNCTION ovscreen.guard_table(name text, shape jsonb) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    part jsonb;
BEGIN
    EXECUTE format(
        'CREATE OR REPLACE TRIGGER guard_added AFTER INSERT ON public.%I REFERENCING NEW TABLE AS added '
        'EXECUTE FUNCTION ovscreen.guard_added(%L, %L, %L)', name, coalesce(shape->>'added_by', ''), shape->'limits',
        name != 'audit' AND shape->'columns' @> '[{"is_counted": true}]'
    );
    IF name IN ('audit', 'people') THEN
        RETURN;
    END IF;
    FOR part IN SELECT jsonb_array_elements(shape->'references') LOOP
        EXECUTE format(
            'ALTER TABLE public.%I ADD FOREIGN KEY (%I) REFERENCES public.%I', name, part->>'column', part->>'table'
        );
    END LOOP;
    IF NOT (shape->'is_audited')::boolean THEN
        RETURN;
    ELSIF shape->>'added_by' IS NULL AND shape->'update' = '[]' THEN  -- its audit record may come after it
        EXECUTE format(
            'CREATE CONSTRAINT TRIGGER guard_unnamed AFTER INSERT ON public.%I DEFERRABLE INITIALLY DEFERRED '
            'FOR EACH ROW EXECUTE FUNCTION ovscreen.guard_unnamed()', name
        );
    ELSIF shape->>'added_by' IS NULL THEN
        EXECUTE format(
            'CREATE TRIGGER guard_unnamed AFTER INSERT OR UPDATE OR DELETE ON public.%I '
            'EXECUTE FUNCTION ovscreen.guard_unnamed()', name
        );
    ELSIF shape->'update' != '[]' THEN
        EXECUTE format(
            'CREATE TRIGGER guard_retired BEFORE UPDATE ON public.%I FOR EACH ROW '
            'EXECUTE FUNCTION ovscreen.guard_retired(%L, %L, %L)',
            name, shape->'updated'->>0, shape->'bring_back', shape->'limits'
        );
    END IF;
END $$;

-- It is given the codes of a Severe standing, a Severe category, an issued report and the need for a scan.
CREATE FUNCTION ovscreen.guard_tables(severe bigint, severe_risk bigint, issued bigint, scan bigint) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    name text;
BEGIN
    PERFORM ovscreen.require('["manager"]', 'restore or upgrade the lab');
    -- The records that the lab kept through a restore no longer have any rows. The client seals the last, its own.
    INSERT INTO public.seals SELECT id, '', '' FROM public.audit
    WHERE id > (SELECT coalesce(max(id), 0) FROM public.seals) AND id < (SELECT max(id) FROM public.audit);
    ALTER TABLE public.definitions ADD CHECK (sha256 = encode(sha256(content), 'hex')) NOT VALID;
    PERFORM ovscreen.index_table(laid_out.name, shape) FROM ovscreen.laid_out()
    WHERE NOT EXISTS (SELECT FROM pg_index WHERE indrelid = format('public.%I', laid_out.name)::regclass);
    PERFORM ovscreen.guard_table(laid_out.name, shape) FROM ovscreen.laid_out();
    CREATE CONSTRAINT TRIGGER require_seal AFTER INSERT ON public.audit DEFERRABLE INITIALLY DEFERRED
        FOR EACH ROW EXECUTE FUNCTION ovscreen.require_seal();
    CREATE OR REPLACE TRIGGER guard_own_name AFTER INSERT OR DELETE ON public.people
        FOR EACH ROW EXECUTE FUNCTION ovscreen.guard_own_name();
    CREATE TRIGGER guard_letter_date BEFORE INSERT ON public.letters
        FOR EACH ROW EXECUTE FUNCTION ovscreen.guard_letter_date();
    EXECUTE format(
        'CREATE TRIGGER guard_answered AFTER INSERT ON public.call_steps FOR EACH ROW WHEN (NEW.state = ''answered'') '
        'EXECUTE FUNCTION ovscreen.guard_answered(%L)',
        (SELECT shape->'answering' FROM ovscreen.laid_out() WHERE laid_out.name = 'call_steps')
    );
    EXECUTE format(
        'CREATE TRIGGER guard_second_person BEFORE INSERT ON public.reports FOR EACH ROW '
        'EXECUTE FUNCTION ovscreen.guard_second_person(%L, %L)', severe, severe_risk
    );
    EXECUTE format(
        'CREATE TRIGGER guard_issued AFTER INSERT OR UPDATE ON public.worklist FOR EACH ROW WHEN (NEW.sign_off = %s) '
        'EXECUTE FUNCTION ovscreen.guard_issued()', issued
    );
    EXECUTE format(
        'CREATE CONSTRAINT TRIGGER guard_called AFTER DELETE ON public.worklist DEFERRABLE INITIALLY DEFERRED '
        'FOR EACH ROW WHEN (OLD.need >= %1$s) EXECUTE FUNCTION ovscreen.guard_called(%1$s, patient_id)', scan
    );
    EXECUTE format(
        'CREATE CONSTRAINT TRIGGER guard_called AFTER UPDATE ON public.identifiers DEFERRABLE INITIALLY DEFERRED '
        'FOR EACH ROW EXECUTE FUNCTION ovscreen.guard_called(%s, value)', scan
    );
    CREATE TRIGGER stamp_seal BEFORE INSERT ON public.seals FOR EACH ROW EXECUTE FUNCTION ovscreen.stamp_seal();
    PERFORM ovscreen.set_rights();
    FOR name IN SELECT laid_out.name FROM ovscreen.laid_out() LOOP
        EXECUTE format('ANALYZE public.%I', name);
    END LOOP;
END $$;
