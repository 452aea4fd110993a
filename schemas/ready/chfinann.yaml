# The five event types of ChFinAnn (Zheng et al. 2019), with the key roles and minimums of its labelling rule.
types:
  EquityFreeze:
    key_roles: [EquityHolder, FrozeShares, LegalInstitution]
    min_roles: 5
    roles:
      EquityHolder: name
      FrozeShares: number
      LegalInstitution: name
      TotalHoldingShares: number
      TotalHoldingRatio: number
      StartDate: date
      EndDate: date
      UnfrozeDate: date
  EquityRepurchase:
    key_roles: [CompanyName]
    min_roles: 4
    roles:
      CompanyName: name
      HighestTradingPrice: number
      LowestTradingPrice: number
      RepurchasedShares: number
      ClosingDate: date
      RepurchaseAmount: number
  EquityUnderweight: &trade
    key_roles: [EquityHolder, TradedShares]
    min_roles: 4
    roles:
      EquityHolder: name
      TradedShares: number
      StartDate: date
      EndDate: date
      LaterHoldingShares: number
      AveragePrice: number
  EquityOverweight: *trade
  EquityPledge:
    key_roles: [Pledger, PledgedShares, Pledgee]
    min_roles: 5
    roles:
      Pledger: name
      PledgedShares: number
      Pledgee: name
      TotalHoldingShares: number
      TotalHoldingRatio: number
      TotalPledgedShares: number
      StartDate: date
      EndDate: date
      ReleasedDate: date
