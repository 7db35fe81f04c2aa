-- A manager adds, changes and removes people through these, each of which writes its own audit record.
-- A password arrives only as its SCRAM verifier, which PostgreSQL keeps as it does for any account.

CREATE FUNCTION ovscreen.record_of_people(summary text, client_time text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM ovscreen.record('people', 'people', summary, client_time);
    INSERT INTO public.seals SELECT max(id), '', '' FROM public.audit;
END $$;

-- Gives her row, or refuses anyone whom a manager may not alter.
CREATE FUNCTION ovscreen.member_to_change(name text) RETURNS ovscreen.members
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    member ovscreen.members;
BEGIN
    PERFORM ovscreen.take_turn();
    PERFORM ovscreen.require('["manager"]', 'change the lab''s people');
    IF name = ovscreen.owner() THEN
        PERFORM ovscreen.refuse(format('%s owns the lab''s database, and is always a manager.', name));
    END IF;
    SELECT * INTO member FROM ovscreen.members WHERE account = name;
    IF NOT FOUND THEN
        PERFORM ovscreen.refuse(format('The lab has nobody called %s.', name), 'See the list of its people.');
    END IF;
    RETURN member;
END $$;

-- Whether the lab made the account, and it opens nothing else on this server. Only then is it the lab's to alter.
CREATE FUNCTION ovscreen.is_only_ours(member ovscreen.members) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT member.was_made_here AND EXISTS (
        SELECT FROM pg_roles AS account, pg_database AS here
        WHERE rolname = member.account AND datname = current_database()
            AND NOT (rolsuper OR rolcreaterole OR rolcreatedb OR rolreplication OR rolbypassrls)
            AND NOT EXISTS (SELECT FROM pg_auth_members WHERE pg_auth_members.member = account.oid)
            AND NOT EXISTS (
                SELECT FROM pg_shdepend
                WHERE refobjid = account.oid AND dbid != here.oid AND (dbid, objid) != (0, here.oid)
            )
    )
$$;

CREATE FUNCTION ovscreen.add_member(name text, role ovscreen.role, verifier text, client_time text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    can_sign_in boolean := (SELECT rolcanlogin FROM pg_roles WHERE rolname = name);
BEGIN
    PERFORM ovscreen.take_turn();
    PERFORM ovscreen.require('["manager"]', 'change the lab''s people');
    IF name = ovscreen.owner() OR EXISTS (SELECT FROM ovscreen.members WHERE account = name) THEN
        PERFORM ovscreen.refuse(format('%s is one of the lab''s people already.', name), 'Change the role instead.');
    ELSIF NOT can_sign_in OR name IN ('public', 'none') OR name LIKE 'pg\_%' OR octet_length(name) > 63 THEN
        PERFORM ovscreen.refuse(format('%s cannot be a person''s account on this server.', name), 'Choose another name.');
    ELSIF can_sign_in IS NULL THEN
        IF NOT (SELECT rolcreaterole OR rolsuper FROM pg_roles WHERE rolname = current_user) THEN
            PERFORM ovscreen.refuse(
                format('The server has no account %s, and does not let the lab make one.', name),
                'Ask your IT department for the account, and then add it.'
            );
        ELSIF verifier IS NULL THEN
            PERFORM ovscreen.refuse('A new account needs a password.');
        END IF;
        EXECUTE format('CREATE ROLE %I LOGIN PASSWORD %L', name, verifier);
    END IF;
    INSERT INTO ovscreen.members VALUES (name, role, can_sign_in IS NULL);
    PERFORM ovscreen.grant_role(name, role);
    PERFORM ovscreen.record_of_people(format('Added %s as a %s', name, role), client_time);
END $$;

CREATE FUNCTION ovscreen.set_role(name text, new_role ovscreen.role, client_time text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    member ovscreen.members := ovscreen.member_to_change(name);
BEGIN
    IF member.role = new_role THEN
        PERFORM ovscreen.refuse(format('%s is a %s already.', name, new_role));
    END IF;
    PERFORM ovscreen.record_of_people(format('Role of %s: %s → %s', name, member.role, new_role), client_time);
    UPDATE ovscreen.members SET role = new_role WHERE account = name;
    PERFORM ovscreen.grant_role(name, new_role);
END $$;

CREATE FUNCTION ovscreen.remove_member(name text, client_time text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    member ovscreen.members := ovscreen.member_to_change(name);
BEGIN
    IF name = session_user::text THEN
        PERFORM ovscreen.refuse('A manager cannot remove her own account.', 'Ask another manager.');
    END IF;
    PERFORM ovscreen.record_of_people(format('Removed %s, who was a %s', name, member.role), client_time);
    DELETE FROM ovscreen.members WHERE account = name;
    PERFORM ovscreen.grant_role(name, NULL) FROM pg_roles WHERE rolname = name;
    IF ovscreen.is_only_ours(member) THEN
        BEGIN
            EXECUTE format('DROP ROLE %I', name);
        EXCEPTION WHEN dependent_objects_still_exist OR insufficient_privilege THEN
            NULL;  -- the account stays, and can no longer open the lab. The manager is told so
        END;
    END IF;
END $$;

CREATE FUNCTION ovscreen.reset_password(name text, verifier text, client_time text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    valid_until timestamptz := (SELECT rolvaliduntil FROM pg_roles WHERE rolname = name);
BEGIN
    IF NOT ovscreen.is_only_ours(ovscreen.member_to_change(name)) THEN
        PERFORM ovscreen.refuse(
            format('The account %s is not this lab''s alone.', name), 'Ask your IT department to set its password.'
        );
    ELSIF valid_until < clock_timestamp() THEN
        PERFORM ovscreen.refuse(
            format('The account %s expired on %s, so no password will do.', name, to_char(valid_until, 'YYYY-MM-DD')),
            'Ask your IT department to move its VALID UNTIL date.'
        );
    END IF;
    BEGIN
        EXECUTE format('ALTER ROLE %I PASSWORD %L', name, verifier);
    EXCEPTION WHEN insufficient_privilege THEN
        PERFORM ovscreen.refuse(
            format('The server no longer lets the lab alter the account %s.', name),
            'Ask your IT department to set its password, or to give the database''s owner the ADMIN option on it.'
        );
    END;
    PERFORM ovscreen.record_of_people(format('Set a new password for %s', name), client_time);
END $$;
