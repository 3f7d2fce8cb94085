from partwise_dashboard.widgets import plain as plain
