import{m as a,n as b,o as c}from"./chunk-Y32TA4MH.js";import"./chunk-VHQACWU6.js";import"./chunk-HCR5RNOQ.js";export{a as ARMING_MS,c as Approvals,b as approvalText};
