"""Keeps the ledger, and answers questions about spend."""

from treadle_contracts.agents import Choices
from treadle_contracts.spend import Account, BudgetStatus, GetBudgets, GetUsage
from treadle_contracts.values import Page
from treadle_runtime.database import Database
from treadle_runtime.service import Service
from treadle_turns.agents.resolver import Resolver
from treadle_turns.spend.budgets import Budgets
from treadle_turns.spend.ledger import Ledger


def keep_accounts(service: Service, database: Database, resolver: Resolver) -> Budgets:
    ledger = Ledger(service, database)
    budgets = Budgets(service, ledger)

    async def status(query: GetBudgets) -> Page[BudgetStatus]:
        tenant = query.principal.tenant
        config = await resolver.resolve(tenant, Choices(agent=query.agent), Choices(), None)
        account = Account(user=query.principal.user, agent=config.agent, turn_id="")
        return Page(items=await budgets.status(tenant, account, config.budgets))

    service.answer(GetUsage, ledger.usage)
    service.answer(GetBudgets, status)
    return budgets
