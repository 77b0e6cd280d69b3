import{m as a,n as b,o as c}from"./chunk-CNQZVARG.js";import"./chunk-VHQACWU6.js";import"./chunk-IDD3CAVW.js";export{a as ARMING_MS,c as Approvals,b as approvalText};
