-- What a shared lab keeps for life. The database's owner runs this once, and the other scripts again at an upgrade.

CREATE SCHEMA ovscreen;
CREATE TYPE ovscreen.role AS ENUM ('viewer', 'clerk', 'clinician', 'signer', 'scientist', 'manager', 'link');
CREATE TABLE ovscreen.members (account text PRIMARY KEY, role ovscreen.role NOT NULL, was_made_here boolean NOT NULL);
CREATE TABLE ovscreen.layout (tables jsonb NOT NULL);
INSERT INTO ovscreen.layout VALUES ('[]');
CREATE TABLE public.audit (
    id bigint PRIMARY KEY,
    at text COLLATE "C" NOT NULL,
    account text COLLATE "C" NOT NULL,
    person text COLLATE "C" NOT NULL,
    kind text COLLATE "C" NOT NULL,
    patient_id text COLLATE "C" NOT NULL,
    summary text COLLATE "C" NOT NULL,
    reason text COLLATE "C" NOT NULL,
    seal text COLLATE "C" NOT NULL,
    permission text COLLATE "C" NOT NULL
);
CREATE INDEX audit_by_kind ON public.audit (kind, id);
CREATE TABLE public.people (account text COLLATE "C" PRIMARY KEY, name text COLLATE "C" NOT NULL);
REVOKE ALL ON public.audit, public.people, ovscreen.members, ovscreen.layout FROM PUBLIC;
